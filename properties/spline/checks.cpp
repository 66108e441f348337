#include "properties/spline/checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "properties/generate/builder/narrow.hpp"
#include "properties/judge/stochastic_rounding.hpp"
#include "properties/spline/habits.hpp"
#include "properties/spline/laws.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

using namespace builder;
using enum Factors;

constexpr int kLawCases = 6;

Pin values(std::initializer_list<Factors> sorts) {
  return {"values", std::vector<std::any>(sorts.begin(), sorts.end())};
}
Pin on_knots() { return {"pseudo", {true}}; }
Pin absent(std::string input) { return {std::move(input), {Value{}}}; }
Part each_of(const Scales& scales, Factors sort) {
  return {static_cast<int>(scales.size()), scales, {values({sort})}};
}

Scales small() {
  return {{{}, {2, 20}, 12'000, {2, 12}, {1, 3}},
          {{}, {1, 20}, 12'000, {1, 20}, {1, 2}},
          {{}, {2, 9}, 12'000, {4, 16}, {3, 4}}};
}

// Both channel counts are one vector or more, with or without a remainder.
Scales vectors() {
  return {{{{'I', {8, 39}}, {'O', {8, 39}}}, {3, 12}, 30'000},
          {{{'I', {8, 32, 8}}, {'O', {8, 32, 8}}}, {3, 12}, 30'000}};
}

// The slots of this degree in so many dimensions, which kernels specialize on.
Scale with_slots(Scale scale, int64_t degree, int64_t dimensions) {
  scale.axes.emplace_back('S', at(element_count(Shape(dimensions, degree + 1))));
  scale.factors = {dimensions, dimensions};
  scale.pins.push_back({"degree", {Value{degree}}});
  return scale;
}

// Hundreds of edges at each degree in one to three dimensions, and at degree 1 in four to six.
Scales specializations(bool is_basis) {
  Scales scales;
  for (int64_t turn = 0; turn < 12; ++turn) {
    const int64_t degree = turn < 9 ? 1 + turn % 3 : 1;
    const int64_t dimensions = turn < 9 ? 1 + turn / 3 : turn - 5;
    const int64_t slots = element_count(Shape(dimensions, degree + 1));
    // The basis has no channels, so it can afford more edges.
    const int64_t edges = is_basis ? 16'384 / slots : slots > 16 ? 128 : 256;
    const Scale scale{
        {{'E', {edges + 1, edges + 64}}, {'K', {slots + 1, 3 * slots}}}, {2, 5}, 150'000};
    scales.push_back(with_slots(scale, degree, dimensions));
  }
  return scales;
}

// 'R' and 'T' are the edges of a star that one node receives or transmits.
Scale along(char axis, Scale scale) {
  const bool is_star = axis == 'R' || axis == 'T';
  scale.axes[0].first = is_star ? 'E' : axis;
  return is_star ? star(scale, 'N', axis == 'R' ? Pattern::kStarIn : Pattern::kStarOut) : scale;
}

// Each axis at each of so many tiers. That of 'D' is the length of a row of the basis.
Scales lengths(std::string_view axes, int tiers, bool is_basis = false) {
  constexpr std::array<std::pair<int, int>, kTiers> kDegreesAndDimensions{
      {{1, 6}, {2, 4}, {1, 8}, {1, 10}, {2, 5}, {3, 4}, {2, 6}, {3, 5}}};
  Scales scales;
  for (int tier = 0; tier < tiers; ++tier) {
    for (const char axis : axes) {
      Scale& scale = scales.emplace_back(along(axis, long_axis(axis, tier)));
      const auto [degree, dimensions] = kDegreesAndDimensions[tier];
      if (axis == 'D') scale = with_slots({{}, {2, 5}, 150'000}, degree, dimensions);
      // Only a mean counts the edges.
      if (tier == kTiers - 1) scale.pins.push_back({"norm", {Value{true}}});
      // Edges and weights add their costs, so both can be many, as grouping one by the other needs.
      if (axis == 'K' && scale.cost == Cost::kHigh) {
        scale.axes.insert(scale.axes.end(), {{'E', scale.axes[0].second}, {'N', at(2048)}});
      }
      // The basis ops hold no weights, so their indices can pass 2^24 and 2^32 at no cost.
      if (axis != 'K' || !is_basis || scale.cost == Cost::kLow) continue;
      const auto [low, high, step] = scale.axes[0].second;
      scale = {.axes = {{'K', {low * low, high * high}}}, .others = {2, 9}, .factors = {2, 3}};
    }
  }
  return scales;
}

Scales small_extents(std::string_view axes) {
  Scales scales;
  for (int64_t extent = 1; extent <= 34; ++extent) {
    for (const char axis : axes) {
      scales.push_back(along(axis, {{{axis, at(extent)}}, {2, 5}, 12'000, {1, 9}, {1, 3}}));
    }
  }
  return scales;
}

// The axes of an op that may be made long, and those that it sums over.
std::pair<std::string, std::string> long_and_summed_axes(const Signature& signature) {
  if (signature.name.starts_with("spline_basis")) return {"EKD", "D"};
  if (signature.name == "spline_conv") return {"ENIOKRD", "IR"};
  if (signature.name == "spline_conv_backward") return {"ENIOKRDT", "IORT"};
  return {"EIOSK", signature.summed};
}

std::vector<Narrow> kinds_of(const Signature& signature) {
  const bool is_basis = signature.name.starts_with("spline_basis");
  const bool is_conv = signature.name.starts_with("spline_conv");
  const bool has_factors = !factors_of(signature).empty();
  const auto [axes, summed] = long_and_summed_axes(signature);
  const int swept = std::min(static_cast<int>(axes.size()), 6);
  // More results give a lost bit more chances to show.
  const Scales tiny{{{{'E', {4, 24}}, {'N', {16, 32}}}, {1, 2}, 12'000, {1, 2}},
                    {{{'E', {4, 24}}, {'N', {16, 32}}, {'K', {8, 48}}}, {1, 2}, 12'000, {1, 2}}};
  // Cell counts up to 100, since the simple ones have no knot that rounding can cross.
  const Scales cells{
      {{{'K', {6, 100}}, {'E', {24, 64}}, {'N', at(64)}}, {1, 2}, 0, {1, 1}, {1, 1}},
      {{{'K', {36, 600}}, {'E', {24, 64}}, {'N', at(64)}}, {1, 2}, 0, {1, 1}, {2, 2}},
      {{{'K', {36, 100}}, {'E', {257, 320}}, {'N', at(300)}}, {1, 2}, 0, {1, 1}, {1, 1}}};
  const Scales paired = bands('E', 'I', 'O');
  // Threads' partial sums are narrowed in the rarer types too.
  Scales cancelled = lengths(summed, is_conv ? kTiers - 1 : kTiers);
  for (Scale& scale : cancelled) {
    if (scale.axes.size() == 1 && scale.axes[0].second.low > k2To16) scale.cost = Cost::kHigh;
  }
  const Pin ends = values({kTiny, kHuge, kTiny, kOverflowing, kLeastNormal});
  return {
      {"general",
       "Small calls of every form, with full mantissas.",
       {{48, small(), {values({kFull})}}}},
      {"exact",
       "Sums that every order gets exactly right, at each small extent of each axis.",
       {{34 * swept,
         small_extents(axes.substr(0, is_basis ? 2 : swept)),
         {values({kExact, kExact, kExact, kZeros})}}}},
      {"precision",
       "One or two terms with full mantissas, so that a lost bit shows.",
       {{48, tiny, {values({kFull})}}}},
      {"long",
       "One axis at a time past each tile, thread and counter limit.",
       {each_of(lengths(axes, kTiers, is_basis), kExact)}},
      {"long_precision",
       "Full mantissas on the paths that long axes take.",
       {each_of(lengths(axes, kTiers - 1, is_basis), kFewTerms)}},
      {"blocked",
       "Several axes large enough for a blocked or a specialized kernel.",
       {each_of(blocks('I', 'O'), kExact),
        {is_basis ? 0 : 12, specializations(false)},
        {is_basis ? 0 : 19, paired},
        {is_conv ? 2 : 0, {ladder('E', 'N')}}}},
      {"blocked_precision",
       "Full mantissas on the path of a blocked kernel.",
       {each_of(blocks('I', 'O'), kFewTerms),
        {is_basis ? 12 : 0, specializations(true), {values({kFull})}}}},
      {"empty", "No edges.", {{6, {{{{'E', at(0)}}, {1, 9}}}}}},
      {"knots",
       "Pseudo-coordinates on knots, beside them, and at 0 and 1.",
       {{24, small(), {values({kExact, kFull}), on_knots()}},
        {24, cells, {values({kExact, kFull}), on_knots()}}},
       is_basis || is_conv},
      {"range",
       "Subnormal, tiny, huge and uneven factors.",
       {{30, small(), {ends}},
        {38, vectors(), {ends}},
        {4, paired, {ends}},
        {18, vectors(), {values({kUneven})}}},
       has_factors},
      {"special",
       "A NaN or an infinity reaches the results that depend on it, and no other.",
       {{24, small(), {values({kSpecial})}},
        {18, vectors(), {values({kSpecial})}},
        {6, paired, {values({kSpecial})}}},
       has_factors},
      // Equal terms drift within a few dozen steps, so they reach a convolution's sum over slots.
      {"accumulation",
       "Long sums of one sign, which stall a narrow accumulator.",
       {each_of(lengths(summed, kTiers - 1), kOneSign),
        each_of(lengths(is_conv ? summed + 'D' : summed, 4), kEqual)},
       !is_basis},
      {"cancellation",
       "Partial sums far above the result, which must not be narrowed.",
       {each_of(cancelled, kCancelling)},
       !is_basis},
  };
}

Call small_call(Draw& draw, std::vector<Pin> pins) {
  return calls_of({{kLawCases, small(), std::move(pins)}},
                  habits_of(*draw.setting.op->signature))(draw);
}

Case unity_case(Draw& draw) {
  return {{small_call(draw, {{"pseudo", {false, true}}, values({kFull})})}, "partition_of_unity"};
}

Case linearity_case(Draw& draw) {
  // Small integers add exactly in every type.
  const Call first = small_call(draw, {absent("bias")});
  Case test{{first, first, first}, "linearity"};
  for (int64_t i = 0; i < first.tensor("x").size(); ++i) {
    const auto other = static_cast<double>(draw.data.integer(-3, 3));
    test.calls[1].tensor("x").set_real(i, other);
    test.calls[2].tensor("x").set_real(i, first.tensor("x").real(i) + other);
  }
  return test;
}

Case edge_order_case(Draw& draw) {
  const Call first = small_call(draw, {values({kFull})});
  const std::vector<int64_t> order = draw.data.permutation(first.tensor("pseudo").extent(0));
  Call second = first;
  second.tensor("pseudo") = first.tensor("pseudo").take(0, order);
  second.tensor("edge_index") = first.tensor("edge_index").take(1, order);
  return {{first, second}, "edge_order"};
}

Case adjoint_case(Draw& draw) {
  const Pin sort = values({draw.index % 2 == 0 ? kFull : kExact});
  const Call backward = small_call(draw, {sort, absent("bias")});
  Scale alike;
  for (const auto& [letter, extent] : extents_of(backward))
    alike.axes.emplace_back(letter, at(extent));
  Setting setting = draw.setting;
  setting.op = &op_named(forward_of(backward.op));
  Draw forward_draw(setting, draw.index, draw.count, draw.bits(), draw.data.bits());
  Call forward = calls_of({{1, {alike}, {sort}}}, habits_of(*setting.op->signature))(forward_draw);
  for (Argument& argument : forward.args) {
    if (std::ranges::count(backward.args, argument.name, &Argument::name) > 0) {
      argument.value = backward.at(argument.name);
    }
  }
  return {{backward, forward}, "adjoint"};
}

// Each element of the first result is one term, with the factors `first`, `last` and ones.
Call one_product(Draw& draw, double first, double last) {
  const Signature& signature = *draw.setting.op->signature;
  const std::string& axes = signature.outputs[0].axes;
  const bool is_conv = signature.name.starts_with("spline_conv");
  const Scale scale{.axes = {{axes == "ES" ? 'E' : axes.back(), at(kRoundedElements)},
                             {'K', at(is_conv ? 2 : 1)}},
                    .others = {1, 1},
                    .minor = {1, 1},
                    .factors = {1, 1},
                    .pins = {absent("root_weight"),
                             absent("bias"),
                             {"degree", {Value{int64_t{1}}}},
                             {"norm", {Value{false}}}}};
  Call call = calls_of({{1, {scale}}}, habits_of(signature))(draw);
  const auto fill = [&](const std::string& name, double value) {
    Tensor& tensor = call.tensor(name);
    tensor = Tensor::of_reals(tensor.dtype(), tensor.shape(), std::vector(tensor.size(), value));
  };
  std::vector<const Input*> factors = factors_of(signature);
  std::erase_if(factors, [](const Input* factor) { return factor->optional; });
  for (const Input* factor : factors) fill(factor->name, 1);
  fill(factors.front()->name, first);
  fill(factors.back()->name, last);
  if (is_conv) fill("pseudo", 0);
  return call;
}

std::vector<CheckKind> law_checks(const std::string& op) {
  const std::string forward = forward_of(op);
  if (op == "spline_basis") {
    return {{"partition_of_unity", "Each row of the basis sums to 1.", kLawCases, unity_case}};
  }
  if (forward == "spline_basis") return {};
  std::vector<CheckKind> checks{stochastic_check(one_product)};
  if (op == forward) {
    checks.push_back({"linearity", "The result is linear in x.", kLawCases, linearity_case});
  } else {
    checks.push_back({"adjoint", "The gradient is the adjoint of the backend's own forward op.",
                      kLawCases, adjoint_case, [=](const Setting& setting) {
                        return std::ranges::count(setting.backend_ops, forward) > 0;
                      }});
  }
  if (forward == "spline_conv") {
    checks.push_back(
        {"edge_order", "The order of the edges does not matter.", kLawCases, edge_order_case});
  }
  return checks;
}

}  // namespace

std::vector<CheckKind> checks_of(const Signature& signature) {
  const Habits habits = habits_of(signature);
  const Pin ordinary = values({kFull, kExact});
  // Only a larger call is likely to keep packed weights or scratch space, or to ask for dense
  // rows. Only a long sum is split among threads, whose order may vary.
  Scales in_sequence = small();
  in_sequence.insert(in_sequence.begin() + 2, vectors()[0]);
  const Scales long_sums = lengths(long_and_summed_axes(signature).second, 4);
  std::vector<CheckKind> checks = narrow_checks(kinds_of(signature), habits);
  checks.insert(
      checks.end(),
      {strided_check(60, calls_of({{52, small(), {ordinary}}, {8, bands('E', 'I', 'O')}}, habits)),
       sequence_check(8, calls_of({{8, in_sequence, {ordinary}}}, habits)),
       repeat_check(8, calls_of({each_of(long_sums, kFull)}, habits)),
       invalid_check(32, invalid_calls_of({{32, small()}}, habits))});
  std::ranges::move(law_checks(signature.name), std::back_inserter(checks));
  return checks;
}

}  // namespace opconform::spline
