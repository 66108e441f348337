#include "impl/cpu/levels.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>

#include "impl/support/backend.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace opconform::impl::cpu {

const std::vector<Level>& all_levels() {
  static const std::vector<Level> levels{
#include "levels.inc"
  };
  return levels;
}

bool cpu_has([[maybe_unused]] const std::string& feature) {
#ifdef __x86_64__
  // Clang 14 has no name for F16C in its builtin.
  unsigned other = 0;
  unsigned ecx = 0;
  __get_cpuid(1, &other, &other, &ecx, &other);
  // -mavx2 turns these on too, and a virtual machine may hide any one of them.
  const bool below_avx2 = __builtin_cpu_supports("sse3") && __builtin_cpu_supports("ssse3") &&
                          __builtin_cpu_supports("sse4.1") && __builtin_cpu_supports("sse4.2") &&
                          __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("avx");
  const std::map<std::string, bool> features{{"avx2", below_avx2 && __builtin_cpu_supports("avx2")},
                                             {"fma", __builtin_cpu_supports("fma")},
                                             {"f16c", (ecx & bit_F16C) != 0},
                                             {"avx512f", __builtin_cpu_supports("avx512f")},
                                             {"avx512dq", __builtin_cpu_supports("avx512dq")},
                                             {"avx512bw", __builtin_cpu_supports("avx512bw")},
                                             {"avx512vl", __builtin_cpu_supports("avx512vl")}};
  return features.at(feature);
#else
  return false;
#endif
}

std::string choose_level(const std::string& wanted, const std::vector<Level>& levels,
                         const std::function<bool(const std::string&)>& has) {
  std::string names;
  for (const Level& level : levels) {
    std::istringstream features(level.features);
    const std::istream_iterator<std::string> end;
    const auto lacking = std::find_if_not(std::istream_iterator<std::string>(features), end, has);
    if (lacking == end && (wanted == level.name || (wanted == "auto" && level.gated))) {
      return level.name;
    }
    if (wanted == level.name) throw Refusal("isa=" + wanted + ": this CPU lacks " + *lacking);
    names.insert(0, (names.empty() ? " or " : ", ") + level.name);
  }
  throw Refusal("isa must be auto" + names + ", not '" + wanted + "'");
}

}  // namespace opconform::impl::cpu
