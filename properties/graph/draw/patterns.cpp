#include "properties/graph/draw/patterns.hpp"

#include "properties/graph/calls.hpp"
#include "properties/graph/draw/idioms.hpp"
#include "properties/graph/draw/nodes.hpp"
#include "properties/judge/judge.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"

namespace opconform::graph {
namespace {

// Sets of ops. One that is named twice is drawn twice as often.
const std::string kMoves = " permute reshape slice flip pad concat index_select gather ";
const std::string kScalings = " mul mul add add sub neg div ";
const std::string kClamps = " relu relu clamp clamp maximum minimum abs ";
const std::string kReductions = " reduce_sum reduce_sum reduce_max reduce_min reduce_mean cumsum ";
const std::string kWindows = " conv conv max_pool avg_pool conv_transpose ";
const std::string kProducts = " matmul matmul linear ";
const std::string kActivations = kClamps + " prelu elu sigmoid tanh gelu silu ";
const std::string kFunctions =
    " exp log sqrt reciprocal tanh erf sigmoid silu softplus gelu elu pow softmax log_softmax ";
const std::string kPlain = " neg abs add sub mul ";
const std::string kAny = kMoves + kScalings + kClamps + kReductions + kWindows + kProducts +
                         " where prelu sign floor softmax layer_norm batch_norm index_add ";

// One node of some ops, or an idiom, with the chance that a graph has it.
struct Step {
  std::variant<std::string, std::string (*)(Draft&, const std::string&)> what;
  double chance = 1;
};
using Steps = std::vector<Step>;

enum Trait : unsigned {
  kImages = 1,
  kRealsOnly = 2,
  kIntegersOnly = 4,
  kExact = 8,
  kFractions = 16,
  kLongAxes = 32,
  kCubes = 64,
  kBytes = 128,      // the backend needs int8 or uint8
  kQuantized = 256,  // it needs float32 too, and the inputs hold no NaN or infinity
};

struct Pattern {
  std::string name;
  std::string purpose;
  std::vector<Steps> forms;
  unsigned traits = 0;
  int share = 1;  // of the cases
};

std::vector<Steps> around(const std::string& ops) {
  return {{{ops}, {kAny}}, {{kAny}, {ops}}, {{ops}, {kAny}, {ops}}, {{ops}, {ops}, {kAny, 0.3}}};
}

std::vector<Steps> with(std::vector<Steps> forms, const std::vector<Steps>& more) {
  forms.insert(forms.end(), more.begin(), more.end());
  return forms;
}

const std::vector<Pattern>& patterns() {
  // clang-format off
  static const std::vector<Pattern> all{
    {"transpose", "An op before or after a transpose.",
     with(around("permute"), {{{"permute"}, {kProducts}, {"permute", 0.3}}, {{"permute"}, {kMoves + kReductions}}}), 0, 3},
    {"reshape", "An op before or after a reshape.", 
     with(around("reshape"), {{{"reshape"}, {"permute"}, {"reshape", 0.3}}, {{"permute"}, {"reshape"}, {"permute", 0.3}}}), 0, 3},
    {"pad", "An op before or after a pad.", with(around("pad"), {{{"pad"}, {kWindows}}, {{"pad"}, {kWindows}}}), kImages, 2},
    {"slice", "An op before or after a slice, a flip, a gather or a concatenation.",
     around("slice slice flip concat concat index_select gather"), 0, 2},
    {"cast", "An op before or after a cast.", with(around("cast"), {{{"cast"}, {"cast"}, {"cast", 0.3}}}), kFractions, 2},
    {"product", "A matrix product with a scale, a bias, a norm or an activation.",
     {{{kScalings + " permute", 0.3}, {kProducts}, {kScalings + " batch_norm layer_norm"}, {kScalings, 0.3}, {kActivations, 0.4}},
      {{kProducts}, {kActivations + kProducts + kReductions}}}, kRealsOnly, 3},
    {"convolution", "A convolution or a pooling with a scale, a bias, a norm or an activation.",
     {{{"conv conv conv conv_transpose"}, {kScalings + " batch_norm batch_norm batch_norm"}, {kScalings, 0.3}, {kActivations, 0.4}},
      {{kScalings + kClamps + " batch_norm"}, {kWindows}},
      {{kWindows}, {kActivations + kWindows}, {kScalings + kWindows, 0.3}}}, kRealsOnly | kImages, 4},
    {"norm", "A norm between a sum and an activation.",
     {{{kScalings, 0.5}, {"batch_norm layer_norm"}, {kActivations + kScalings}}}, kRealsOnly},
    {"scalings", "Chains of scalings and shifts.", {{{kScalings}, {kScalings}, {kScalings, 0.5}, {kScalings, 0.3}}}, 0, 2},
    {"scalars", "Each op before and after a scalar of either sign.", {{{beside_scalar}}}, 0, 3},
    {"vectors", "A layer before and after a vector along each axis, where the extents are equal.",
     {{{beside_vector}}}, kRealsOnly | kImages | kCubes, 2},
    {"bytes", "Arithmetic that wraps in a byte, before each op that a simplifier may drop.", {{{wrapped_byte}}}, kIntegersOnly | kBytes, 3},
    {"repeats", "Each op twice.", {{{repeated}}}, kLongAxes, 2},
    {"clamps", "Chains of clamps, roundings and scalings.",
     {{{kClamps + kScalings}, {kClamps + " floor ceil round sign"}, {kClamps + kScalings, 0.5}},
      {{kClamps + " floor ceil round sign"}, {kClamps + kScalings}}}, kFractions, 2},
    {"reductions", "A reduction after a scaling, a movement or another reduction.",
     {{{kScalings + kMoves + kReductions + " abs relu"}, {kReductions}, {kScalings + kReductions, 0.3}},
      {{kReductions}, {kScalings + kMoves}}}, 0, 2},
    {"updates", "An indexed update and the readers of both its operand and its result.",
     {{{kPlain, 0.5}, {"index_add scatter_add"}, {kScalings + kMoves + " index_add scatter_add"}}}},
    {"selection", "A comparison that picks between two values.", {{{kScalings, 0.3}, {selection}}}, kFractions},
    {"inverses", "An op and its inverse, or nearly that.", {{{inverse_pair}}}, kFractions, 2},
    {"shared", "Nodes that read one value and are alike, or nearly so.", {{{twin_nodes}}}, 0, 3},
    {"quantized", "An op between quantize and dequantize pairs.", {{{quantized}}},
     kRealsOnly | kImages | kFractions | kBytes | kQuantized, 2},
    {"functions", "A function beside a scaling or another function.",
     {{{kScalings + kFunctions + " abs"}, {kFunctions}}, {{kFunctions}, {kScalings + kClamps + kReductions}}}, kRealsOnly, 2},
    {"written_out", "softmax, a norm, an activation or attention, written out in its parts.", {{{written_out}}}, kRealsOnly, 2},
    {"wrapping", "Integers that wrap, in their own type and in a narrower one.",
     {{{"cast", 0.5}, {"mul mul add sub neg abs"}, {kClamps + " abs lt gt sign cast neg mul"}, {kPlain + " cast", 0.3}},
      {{"mul add sub neg"}, {selection}}, {{"mul add"}, {kReductions}}}, kIntegersOnly, 4},
    {"deep", "Up to 12 nodes of any op, with no rounding anywhere.", {Steps(11, {kAny, 0.85})}, kExact}};
  // clang-format on
  return all;
}

Shape draw_shape(Stream& random, unsigned traits) {
  const bool is_image = (traits & kImages) != 0;
  const int64_t rank =
      is_image ? random.pick({4, 4, 4, 4, 3, 3, 2, 5}) : random.pick({1, 2, 2, 2, 3, 3, 4, 4});
  const int64_t common = random.integer(2, 4);
  const double alike = (traits & kCubes) != 0 ? 1 : random.pick({0.0, 0.5, 1.0});
  Shape shape(rank);
  for (int64_t& extent : shape) extent = random.chance(alike) ? common : random.integer(1, 5);
  for (int64_t& extent : shape) extent += (traits & kLongAxes) != 0 ? 12 / rank - 2 : 0;
  if (rank > 3) shape[0] = std::min<int64_t>(shape[0], random.pick({1, 2, 4}));
  // Some rewrites wait for whole vectors.
  if (random.chance(0.1)) shape[is_image ? 1 : rank - 1] = random.pick({8, 16});
  return shape;
}

Numbers draw_sort(Stream& random, const Pattern& pattern) {
  using enum Numbers;
  if ((pattern.traits & kIntegersOnly) != 0) return kWide;
  if ((pattern.traits & kExact) != 0) return kWhole;
  if ((pattern.traits & kFractions) != 0 && random.chance(0.6))
    return random.pick({kQuarters, kQuarters, kQuarters, kWide});
  return random.pick({kWhole, kWhole, kWhole, kWhole, kWhole, kNegative, kPositive, kFull});
}

// Weights may be tied, so that a rewrite must not change them in place.
void add_with_same_weights(Draft& draft, Node node) {
  if (node.tensors.size() < 2) return;
  std::string& x = node.tensors.at(signature_named(node.op).inputs[0].name);
  const Form form = draft[x];
  x = draft.input(form.dtype, form.shape);
  draft.add(std::move(node));
}

// Whether a rewrite applies may hang on what makes the pattern's input, reads its result, or reads
// a value inside it.
void add_readers(Draft& draft, const std::string& first, const std::string& last) {
  Draw& draw = draft.draw;
  const auto earlier = [&] {
    return draw.chance(0.25) ? first : draw.pick(draft.nodes()).results[0];
  };
  try {
    if (draw.chance(0.25)) add_with_same_weights(draft, draw.pick(draft.nodes()));
    if (draw.chance(0.2)) add_one_of(draft, kPlain, earlier());
    if (draw.chance(0.15)) draft.add(draw.pick({"add", "sub", "mul"}), {last, earlier()});
    if (draw.chance(0.35) || draft.nodes().size() < 2) add_one_of(draft, kPlain + " reshape", last);
  } catch (const InvalidInput&) {
    require_specified(draft.nodes().size() >= 2, "one node is no graph");
  }
}

Program draw_program(Draw& draw, const Pattern& pattern, bool has_specials) {
  Draft draft(draw);
  draft.numbers = draw_sort(draw, pattern);
  draft.has_specials = has_specials;
  draft.must_be_exact = (pattern.traits & kExact) != 0;
  std::string first = draft.input(draw.setting.dtype, draw_shape(draw, pattern.traits));
  if (draw.chance(0.15)) first = add_one_of(draft, kPlain, first);
  std::string last = first;
  for (const Step& step : draw.pick(pattern.forms)) {
    if (!draw.chance(step.chance)) continue;
    const auto* ops = std::get_if<std::string>(&step.what);
    last = ops != nullptr ? add_one_of(draft, *ops, last) : std::get<1>(step.what)(draft, last);
  }
  require_specified(!draft.nodes().empty(), "there is no node");
  add_readers(draft, first, last);
  return draft.finished();
}

// The same graph with the elements of its inputs in another order.
Call shuffled(Call call, Stream& random) {
  for (Argument& input : std::span(call.args).subspan(2)) {
    auto* tensor = std::get_if<Tensor>(&input.value);
    if (tensor != nullptr)
      *tensor = gathered(*tensor, tensor->shape(), random.permutation(tensor->size()));
  }
  return call;
}

Case draw_case(Draw& draw, const Pattern& pattern, bool has_specials) {
  constexpr int kAttempts = 2000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      const Call call = graph_call(draw_program(draw, pattern, has_specials));
      Case test{{call}};
      // A second run shows an input that was folded like a constant, or a constant that was
      // changed.
      if (draw.chance(0.1)) {
        Call again = shuffled(call, draw.data);
        if (!why_invalid(again, draw.setting.contract)) test.calls.push_back(std::move(again));
      }
      return test;
    } catch (const InvalidInput&) {
      continue;
    }
  }
  throw std::logic_error("the pattern " + pattern.name + " gives no valid graph");
}

bool applies(const Pattern& pattern, const Setting& setting) {
  const bool has_bytes = setting.backend_has(DType::kInt8) || setting.backend_has(DType::kUInt8);
  return (pattern.traits & (is_real(setting.dtype) ? kIntegersOnly : kRealsOnly)) == 0 &&
         ((pattern.traits & kBytes) == 0 || has_bytes) &&
         ((pattern.traits & kQuantized) == 0 || setting.backend_has(DType::kFloat32));
}

// Rewrites seldom differ from type to type, and float32 has the most.
int case_count(const Setting& setting, int share) {
  const int standard =
      share * (setting.dtype == DType::kFloat32                                     ? 240
               : setting.dtype == DType::kFloat16 || setting.dtype == DType::kInt32 ? 60
                                                                                    : 24);
  return setting.effort == Effort::kQuick  ? standard / 12
         : setting.effort == Effort::kDeep ? 10 * standard
                                           : standard;
}

}  // namespace

std::vector<CheckKind> pattern_checks() {
  std::vector<CheckKind> kinds;
  for (const Pattern& pattern : patterns()) {
    kinds.push_back(
        {.name = pattern.name,
         .purpose = pattern.purpose,
         .generate = [&](Draw& draw) { return draw_case(draw, pattern, false); },
         .applies = [&](const Setting& setting) { return applies(pattern, setting); },
         .count = [&](const Setting& setting) { return case_count(setting, pattern.share); }});
  }
  const auto special = [](Draw& draw) {
    std::vector<const Pattern*> some;
    for (const Pattern& pattern : patterns()) {
      const bool is_apt = (pattern.traits & (kExact | kQuantized)) == 0;
      if (is_apt && applies(pattern, draw.setting)) some.push_back(&pattern);
    }
    return draw_case(draw, *some[draw.index % some.size()], true);
  };
  kinds.push_back({.name = "special",
                   .purpose = "The other patterns, with NaN and infinities among their inputs.",
                   .generate = special,
                   .applies = [](const Setting& setting) { return is_real(setting.dtype); },
                   .count = [](const Setting& setting) { return case_count(setting, 8); }});
  return kinds;
}

}  // namespace opconform::graph
