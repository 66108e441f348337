// Which instruction set the kernels run on.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace opconform::impl::cpu {

struct Level {
  std::string name;
  std::string features;  // what its module is compiled for, with spaces between
  bool gated;            // has passed the gate on hardware
};

// Widest first. The table is in CMakeLists.txt.
const std::vector<Level>& all_levels();

// Throws for a feature that it does not know.
bool cpu_has(const std::string& feature);

// The level of that name, or for "auto" the widest that is gated. Throws Refusal if the CPU lacks
// it.
std::string choose_level(const std::string& wanted, const std::vector<Level>& levels,
                         const std::function<bool(const std::string&)>& has);

}  // namespace opconform::impl::cpu
