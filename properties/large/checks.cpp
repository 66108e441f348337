#include "properties/large/checks.hpp"

#include <algorithm>

#include "properties/large/expansion.hpp"

namespace opconform::large {
namespace {

constexpr const char* kPurpose =
    "Tensors past 2^31 or 2^32 elements or bytes, where an index or a count may wrap.";
constexpr int64_t kLimitBytes = int64_t{9} << 30;
constexpr int64_t kDeepLimitBytes = int64_t{33} << 30;

std::vector<const Scheme*> schemes_for(const std::string& op, const Setting& setting) {
  std::vector<const Scheme*> found;
  for (const Scheme& scheme : schemes()) {
    if (scheme.op == op && scheme.takes(setting.dtype) &&
        (!scheme.converts_to || setting.backend_has(*scheme.converts_to)) &&
        !(scheme.needs_int64 && setting.contract.index_int32)) {
      found.push_back(&scheme);
    }
  }
  return found;
}

// A 64th more than the power of two, so that many whole parts lie past it.
int64_t parts_within(const Expansion& sample, int most_bits, int64_t limit) {
  const int64_t elements = sample.most_elements() / sample.recipe.parts;
  const int64_t bytes = sample.bytes() / sample.recipe.parts;
  for (int bits = most_bits;; --bits) {
    const int64_t parts = (int64_t{65} << bits) / 64 / elements + Recipe::kLeastParts;
    if (parts * bytes <= limit) return parts;
  }
}

// Without their seeds. The smaller come first, since a check stops at its first failure.
std::vector<Recipe> recipes_for(const std::string& op, const Setting& setting, int most_bits) {
  std::vector<Recipe> recipes;
  for (const Scheme* scheme : schemes_for(op, setting)) {
    Recipe recipe{scheme, setting.dtype, 1 << 12, 0};
    const Expansion sample(recipe, recipe.call());
    const auto add = [&](int64_t parts) {
      recipe.parts = parts;
      recipes.push_back(recipe);
    };
    const int64_t parts = parts_within(sample, most_bits, kLimitBytes);
    const int64_t deep_parts = parts_within(sample, most_bits, kDeepLimitBytes);
    if (scheme->known_parts > 0 && scheme->known_parts < parts) add(scheme->known_parts);
    add(parts);
    if (setting.effort == Effort::kDeep && deep_parts > parts) add(deep_parts);
  }
  return recipes;
}

}  // namespace

CheckKind kind_for(const std::string& op, int most_bits) {
  CheckKind kind{"large", kPurpose, 0, [=](Draw& draw) {
                   Recipe recipe = recipes_for(op, draw.setting, most_bits).at(draw.index);
                   recipe.seed = draw.data.bits() >> 32;
                   return Case{{recipe.call()}};
                 }};
  kind.applies = [=](const Setting& setting) {
    return setting.large && !schemes_for(op, setting).empty();
  };
  kind.shrinks = false;
  kind.count = [=](const Setting& setting) {
    return static_cast<int>(recipes_for(op, setting, most_bits).size());
  };
  return kind;
}

void add_kind(Op& op) {
  if (std::ranges::count(schemes(), op.name, &Scheme::op) > 0) {
    op.checks.push_back(kind_for(op.name));
  }
}

void keep_narrowest(std::vector<Check>& plan) {
  // A type that the backend lacks comes last.
  const auto rank_of = [](const Check& check) {
    return std::pair(!check.setting.backend_has(check.setting.dtype),
                     std::ranges::find(types(), check.setting.dtype));
  };
  std::map<const Op*, decltype(rank_of(plan[0]))> least;
  for (const Check& check : plan) {
    if (check.kind.purpose != kPurpose) continue;
    auto& rank = least.try_emplace(check.setting.op, rank_of(check)).first->second;
    rank = std::min(rank, rank_of(check));
  }
  std::erase_if(plan, [&](const Check& check) {
    return check.kind.purpose == kPurpose && rank_of(check) != least.at(check.setting.op);
  });
}

}  // namespace opconform::large
