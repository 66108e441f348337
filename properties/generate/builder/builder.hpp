// The case builder: checks for any op, from its signature alone.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/values/products.hpp"

namespace opconform::builder {

// What a signature cannot say about an op's inputs. Most ops need none of it.
struct Habits {
  RangedFiller fill_ranged = {};
  // The most that an entry of a tensor of factors may be.
  std::function<int64_t(const Setting&)> largest_factor = {};
  // For an op that takes only shapes and layouts from the builder: its call, from one that has
  // the signature's tensors, all zero.
  std::function<Call(Draw&, const Call&)> complete = {};
  std::string law = {};
  // Takes out of the table what the op cannot be sent.
  std::function<void(Table&)> restrict = {};
  // For plain_calls: picks the values, in place of the sharpest ones.
  std::function<void(Table&)> values = {};
};

// The kinds of op set 2. "crossed", "crossed_views" and "any_strides" cover every pair of the
// table's options, or every triple at deep effort. Unless the op completes its own calls,
// "crossed_invalid" and "repetition" follow.
std::vector<CheckKind> crossed_checks(const Signature& signature, const Habits& habits = {});

// Cases of one valid call each, in the sizes that match these globs. The seed makes every choice.
Generator plain_calls(const Signature& signature, const Habits& habits,
                      const std::vector<std::string>& sizes, bool in_views);

// The place of the setting's type among the op's, from 0 for the one that gets most work.
int64_t precedence_of(const Setting& setting);
// The combinations of `size` options that the setting's type is to reach.
std::vector<Combination> wanted(const Table& table, int size, const Setting& setting, Views views);
bool can_be_called(const Signature& signature, const Setting& setting);

// An op with the signature's name, parameters, results, types and validation, and with the
// reference and the judge of its formula.
Op op_from(const Signature& signature);

}  // namespace opconform::builder
