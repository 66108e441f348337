#include "properties/generate/check.hpp"

#include <fmt/core.h>

#include <rapidcheck/Random.h>
#include <algorithm>

#include <memory>

#include "properties/generate/draw.hpp"

namespace opconform {
namespace {

int count_at(Effort effort, int standard) {
  if (effort == Effort::kQuick) return (standard + 5) / 6;
  return effort == Effort::kDeep ? 10 * standard : standard;
}

// FNV-1a, since std::hash differs between standard libraries.
uint64_t hash_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char letter : text) hash = (hash ^ letter) * 0x100000001b3;
  return hash;
}

}  // namespace

std::string Check::name() const {
  return fmt::format("{}/{}/{}", setting.op->name, name_of(setting.dtype), kind.name);
}

std::vector<Check> checks_for(const Setting& given) {
  Setting setting = given;
  // The ops of set 1 never meet the types that came later.
  std::erase_if(setting.backend_dtypes, [&](DType dtype) {
    return setting.op->opset == 1 && std::ranges::count(set1_dtypes(), dtype) == 0;
  });
  std::vector<Check> checks;
  for (const CheckKind& kind : setting.op->checks) {
    if (kind.opset > setting.opset || (kind.applies && !kind.applies(setting))) continue;
    const int count = kind.count ? kind.count(setting) : count_at(setting.effort, kind.cases);
    checks.push_back({setting, kind, count});
  }
  return checks;
}

Check check_of_cases(const Setting& setting, std::string kind, std::string purpose,
                     std::vector<Case> cases) {
  const auto count = static_cast<int>(cases.size());
  auto shared = std::make_shared<const std::vector<Case>>(std::move(cases));
  const auto by_index = [shared](Draw& draw) { return shared->at(draw.index); };
  return {setting, {std::move(kind), std::move(purpose), count, by_index}, count};
}

Case generate_case(const Check& check, uint64_t seed, int index) {
  return generate_case(check, seed, index, index);
}

Case generate_case(const Check& check, uint64_t seed, int structure_index, int index) {
  const uint64_t name = hash_of(check.name());
  const auto seed_of = [&](uint64_t stream, uint64_t position) {
    return rc::Random({seed, name, stream, position}).next();
  };
  Draw draw(check.setting, structure_index, check.count, seed_of(0, structure_index),
            seed_of(1, index));
  Case test = check.kind.generate(draw);
  for (Call& call : test.calls) call = fitted_to(std::move(call), check.setting.contract);
  return test;
}

}  // namespace opconform
