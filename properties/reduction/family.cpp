#include <algorithm>
#include <iterator>

#include "properties/generate/builder/builder.hpp"
#include "properties/generate/draw.hpp"
#include "properties/probe/probing.hpp"
#include "properties/reduction/checks.hpp"
#include "properties/reduction/laws.hpp"
#include "properties/reduction/simplify.hpp"
#include "properties/table/families.hpp"
#include "properties/tensor/laws.hpp"

namespace opconform {
namespace reduction {
namespace {

std::vector<std::string> features_of(const Call& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  const Grouping grouping(call.tensor("x").shape(), reduced);
  const IntList dims = call.has("dims") ? call.get<IntList>("dims") : IntList{};
  int64_t groups = 0;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    groups += reduced[axis] && (axis == 0 || !reduced[axis - 1]) ? 1 : 0;
  }
  const bool keeps_some = std::ranges::count(reduced, false) > 0;
  const bool is_one_group = keeps_some && groups == 1;

  std::vector<std::string> features;
  const auto note = [&](bool reached, const char* feature) {
    if (reached) features.emplace_back(feature);
  };
  note(!keeps_some, "all axes");
  note(is_one_group && reduced.back(), "inner axis");
  note(is_one_group && reduced.front(), "outer axis");
  note(is_one_group && !reduced.front() && !reduced.back(), "middle axis");
  note(groups > 1, "non-adjacent axes");
  note(std::ranges::any_of(dims, [](int64_t dim) { return dim < 0; }), "negative dim");
  note(!std::ranges::is_sorted(dims), "unsorted dims");
  note(call.get<bool>("keepdim"), "keepdim");
  note(call.has("dtype"), "dtype argument");
  note(grouping.length() > 1 << 20, "over 2^20 terms");
  note(grouping.outputs() > 1 << 16, "over 2^16 outputs");
  return features;
}

// The roundings of equal terms share a sign, so one running total drifts far past a tree's bound.
CheckKind tree_check() {
  const auto generate = [](Draw& draw) {
    const Shape shape = std::vector<Shape>{{1 << 22}, {1 << 20, 2}, {2, 1 << 20}}[draw.index % 3];
    const std::vector<double> terms(element_count(shape), (1 + draw.data.unit()) / 256);
    return Case{{{draw.setting.op->name,
                  {{"x", Tensor::of_reals(draw.setting.dtype, shape, terms)},
                   {"dims", IntList{shape[0] == 2 ? 1 : 0}},
                   {"keepdim", false},
                   {"dtype", None{}}}}}};
  };
  return {"tree", "Millions of equal terms, for a backend that promises a tree of partial sums.", 3,
          generate, [](const Setting& setting) {
            return setting.contract.tree_summation && is_real(setting.dtype);
          }};
}

Op op_of(const std::string& name) {
  const Signature signature = signature_of(name);
  Op op = builder::op_from(signature);
  op.checks = checks_of(signature.fold);
  if (adds(signature.fold)) op.checks.push_back(tree_check());
  std::ranges::move(builder::crossed_checks(signature), std::back_inserter(op.checks));
  if (adds(signature.fold)) op.checks.push_back(tensor::batch_invariant_check(signature));
  op.simplify = simpler_calls;
  op.features = features_of;
  return op;
}

}  // namespace
}  // namespace reduction

Family reduction_family() {
  Family family{{}, reduction::laws()};
  for (const std::string& name : reduction::op_names()) {
    family.ops.push_back(reduction::op_of(name));
    family.ops.back().probing = reduction_probing(name);
  }
  return family;
}

}  // namespace opconform
