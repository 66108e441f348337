#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "properties/generate/common_checks.hpp"
#include "properties/probe/probing.hpp"
#include "properties/spline/awkward.hpp"
#include "properties/spline/generate.hpp"
#include "properties/spline/habits.hpp"
#include "properties/spline/judge.hpp"
#include "properties/spline/laws.hpp"
#include "properties/spline/simplify.hpp"
#include "properties/table/families.hpp"
#include "reference/spline/basis.hpp"
#include "reference/spline/calls.hpp"

namespace opconform {
namespace spline {
namespace {

CallGenerator filled(std::function<Sizes(Draw&)> sizes, std::vector<Values> sorts) {
  return [sizes = std::move(sizes), sorts = std::move(sorts)](Draw& draw) {
    const Sizes drawn = sizes(draw);
    return generate_call(draw, drawn, draw.pick(sorts));
  };
}

// Each of `axes` at each of the `tiers` shortest of the lengths that long_sizes walks.
CheckKind length_check(std::string name, std::string purpose, const std::string& axes, int tiers,
                       Values values) {
  const auto sizes = [=](Draw& draw) { return long_sizes(draw, axes, tiers); };
  return {std::move(name), std::move(purpose), static_cast<int>(axes.size()) * tiers,
          single(filled(sizes, {values}))};
}

CheckKind accumulation_check(const std::string& op) {
  constexpr int kDriftTiers = 4;
  const std::string summed = summed_axes(op);
  // Equal terms drift within a few dozen steps, so they reach a convolution's short sum over slots.
  const std::string drifting = op.starts_with("spline_conv") ? summed + 'D' : summed;
  const auto sizes = [=](Draw& draw) {
    Sizes drawn = long_sizes(draw, drifting, kDriftTiers);
    // An open axis may have no cell, and then half of the slots are zero.
    std::ranges::fill(drawn.is_open, 0);
    return drawn;
  };
  return followed_by(
      length_check("accumulation", "Long sums of one sign, which stall a narrow accumulator.",
                   summed, kLengthTiers - 1, Values::kPositive),
      kDriftTiers * static_cast<int>(drifting.size()), single(filled(sizes, {Values::kEqual})));
}

CheckKind blocked_check(const std::string& op) {
  const auto exact = [](Sizes (*sizes)(Draw&)) { return single(filled(sizes, {Values::kExact})); };
  CheckKind kind{"blocked", "Several axes large enough for a blocked or a specialized kernel.", 5,
                 exact(blocked_sizes)};
  if (op.starts_with("spline_basis")) return kind;
  kind = followed_by(kind, kSpecializations, exact(specialized_sizes));
  kind = followed_by(kind, kPairings, exact(paired_sizes));
  return op.starts_with("spline_conv") ? followed_by(kind, 2, exact(ladder_sizes)) : kind;
}

CheckKind blocked_precision_check(const std::string& op) {
  CheckKind kind{"blocked_precision", "Full mantissas on the path of a blocked kernel.", 5,
                 single(filled(blocked_sizes, {Values::kSparseFull}))};
  if (!op.starts_with("spline_basis")) return kind;
  return followed_by(kind, kSpecializations, single(filled(specialized_sizes, {Values::kFull})));
}

std::vector<CheckKind> checks_of(const std::string& op) {
  using enum Values;
  const std::string axes = free_axes(op);
  const int axis_count = static_cast<int>(axes.size());
  const CallGenerator ordinary = filled(small_sizes, {kFull, kExact});
  const CallGenerator any_size = [=](Draw& draw) {
    return draw.chance(0.1) ? filled(swept_sizes, {kExact})(draw) : ordinary(draw);
  };
  // A kernel for large calls may ask for dense rows where the one for small calls does not.
  const CallGenerator in_views = [=](Draw& draw) {
    return draw.index % 7 == 6 ? filled(paired_sizes, {kExact})(draw) : any_size(draw);
  };
  // Only a larger call is likely to keep packed weights or scratch space.
  const CallGenerator in_sequence = [=](Draw& draw) {
    return draw.index % 4 == 2 ? filled(vector_sizes, {kExact})(draw) : any_size(draw);
  };
  // Only a long sum is split among threads, whose order may vary.
  const auto repeated_sizes = [=](Draw& draw) {
    return long_sizes(draw, summed_axes(op), kLengthTiers - 2);
  };
  std::vector<CheckKind> checks{
      {"general", "Small calls of every form, with full mantissas.", 48,
       single(filled(small_sizes, {kFull}))},
      {"exact", "Sums that every order gets exactly right, at each small extent of each axis.",
       34 * std::min(axis_count, 6), single(filled(swept_sizes, {kExact}))},
      {"precision", "One or two terms with full mantissas, so that a lost bit shows.", 48,
       single(filled(tiny_sizes, {kFull}))},
      length_check("long", "One axis at a time past each tile, thread and counter limit.", axes,
                   kLengthTiers, kExact),
      length_check("long_precision", "Full mantissas on the paths that long axes take.", axes,
                   kLengthTiers - 1, kSparseFull),
      blocked_check(op),
      blocked_precision_check(op),
      {"empty", "No edges.", 6, single(generate_edgeless_call)},
      strided_check(60, in_views),
      sequence_check(8, in_sequence),
      repeat_check(8, filled(repeated_sizes, {kFull})),
      invalid_check(32, generate_invalid_call)};
  if (!op.starts_with("spline_weighting")) {
    checks.push_back({"knots", "Pseudo-coordinates on knots, beside them, and at 0 and 1.", 48,
                      single(filled(knot_sizes, {kKnots}))});
  }
  if (op != "spline_basis") {
    checks.push_back(followed_by(
        {"range", "Subnormal, tiny, huge and uneven factors.", 72, single(generate_range_call)}, 18,
        single(generate_uneven_call)));
    checks.push_back({"special",
                      "A NaN or an infinity reaches the results that depend on it, and no other.",
                      48, single(generate_special_call)});
  }
  if (!op.starts_with("spline_basis")) {
    const std::string summed = summed_axes(op);
    checks.push_back(accumulation_check(op));
    checks.push_back(length_check(
        "cancellation", "Partial sums far above the result, which must not be narrowed.", summed,
        kLengthTiers - (op.starts_with("spline_conv") ? 1 : 0), kCancelling));
  }
  std::ranges::move(law_checks(op), std::back_inserter(checks));
  return checks;
}

std::vector<std::string> features_of(const Call& call) {
  if (call.op.starts_with("spline_weighting")) return {};
  const Grid grid(call);
  std::vector<std::string> features{fmt::format("degree {}", grid.degree),
                                    fmt::format("{} dimensions", grid.dimensions())};
  if (std::ranges::count(grid.cells, 0) > 0) features.emplace_back("axis without cells");
  if (std::ranges::min(grid.sizes) <= grid.degree) features.emplace_back("repeated weight");
  const std::vector<double> pseudo = call.tensor("pseudo").reals();
  if (std::ranges::count(pseudo, 1.0) > 0) features.emplace_back("pseudo = 1");
  for (size_t i = 0; i < pseudo.size(); ++i) {
    const double scaled = pseudo[i] * static_cast<double>(grid.cells[i % grid.cells.size()]);
    if (scaled > 0 && pseudo[i] < 1 && scaled == std::floor(scaled)) {
      features.emplace_back("inner knot");
      break;
    }
  }
  return features;
}

Op op_of(const Signature& signature) {
  Op op = builder::op_from(signature);
  op.judge = [](const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                Tier tier) { return judge_call(call, outputs, contract, tier).verdict; };
  op.checks = checks_of(op.name);
  std::ranges::move(builder::crossed_checks(signature, habits_of(signature)),
                    std::back_inserter(op.checks));
  op.simplify = simpler_calls;
  op.features = features_of;
  op.probing = spline_probing(op.name);
  return op;
}

}  // namespace
}  // namespace spline

Family spline_family() {
  Family family{{}, spline::laws()};
  std::ranges::transform(spline::signatures(), std::back_inserter(family.ops), spline::op_of);
  return family;
}

}  // namespace opconform
