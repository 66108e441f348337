// onnx_run's table entry, and the models that its checks send.
#include <algorithm>
#include <array>
#include <cmath>

#include "properties/generate/common_checks.hpp"
#include "properties/onnx/judge.hpp"
#include "properties/random/requests.hpp"
#include "properties/random/statistics/sample.hpp"
#include "properties/table/families.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr std::array kReductions{"ReduceMin", "ReduceMax", "ReduceMean", "ReduceSum"};

// Names values a, b, c and so on, and makes each node's result an output.
class Builder {
 public:
  explicit Builder(Draw& draw) : draw_(draw) {
    model.opset = !draw.setting.contract.onnx_popart && draw.chance(0.5) ? 18 : 11;
  }

  // A graph input while there is an argument for one, or an initializer.
  std::string given(DType dtype, const Shape& shape) {
    return given(draw_input(draw_.data, dtype, shape));
  }

  std::string given(Tensor tensor) {
    const std::string name = next_name(tensor.dtype());
    if (model.inputs.size() < 2 && draw_.chance(0.7)) {
      model.inputs.emplace_back(name, std::move(tensor));
    } else {
      model.initializers[name] = std::move(tensor);
    }
    return name;
  }

  OnnxNode& uniform(const Shape& shape, DType dtype) {
    OnnxNode& node = add({.op_type = "RandomUniform", .output = next_name(dtype), .shape = shape});
    if (dtype != DType::kFloat32 || draw_.chance(0.5)) node.dtype = dtype;
    return node;
  }

  OnnxNode& like(std::string input, std::optional<DType> dtype = {}) {
    return add({.op_type = "RandomUniformLike",
                .output = next_name(dtype),
                .input = std::move(input),
                .dtype = dtype});
  }

  // In the check's type, by either op.
  OnnxNode& random(const Shape& shape) {
    const DType dtype = draw_.setting.dtype;
    return draw_.chance(0.5) ? uniform(shape, dtype) : like(given(dtype, shape));
  }

  OnnxNode& reduction(const char* op_type, std::string input, int64_t rank) {
    OnnxNode& node = add({.op_type = op_type, .output = next_name({}), .input = std::move(input)});
    node.keepdims = draw_.chance(0.5);
    node.axes = draw_.permutation(rank);
    node.axes.resize(draw_.integer(0, rank));
    for (int64_t& axis : node.axes) axis -= draw_.chance(0.5) ? rank : 0;
    return node;
  }

  Call call(int64_t runs, uint64_t seed) const {
    return call_of({model, declared_bits(seed, draw_.setting.contract), runs});
  }
  Call call(int64_t runs = 1) { return call(runs, draw_seed(draw_)); }

  OnnxModel model;

 private:
  std::string next_name(std::optional<DType> dtype) {
    if (dtype == DType::kBFloat16) model.opset = 22;
    return std::string(1, next_letter_++);
  }

  OnnxNode& add(OnnxNode node) {
    model.outputs.push_back(node.output);
    return model.nodes.emplace_back(std::move(node));
  }

  Draw& draw_;
  char next_letter_ = 'a';
};

void set_bounds(OnnxNode& node, Bounds bounds) {
  node.low = static_cast<float>(bounds.low);
  node.high = static_cast<float>(bounds.high);
}

Call shape_call(Draw& draw) {
  Builder builder(draw);
  builder.random(draw.index == 0 ? Shape{} : draw_shape(draw, 512));
  return builder.call();
}

Call empty_call(Draw& draw) {
  Builder builder(draw);
  builder.random(draw.index % 2 == 0 ? Shape{0} : Shape{draw.extent(8), 0, 3});
  return builder.call();
}

Case range_case(Draw& draw) {
  Builder builder(draw);
  const Bounds bounds = draw_bounds(draw);
  set_bounds(builder.random(draw_shape_near(draw, 1 << 12, 2)), bounds);
  return {{builder.call()}, kOnnxFitLaw};
}

Case distribution_case(Draw& draw) {
  Builder builder(draw);
  OnnxNode& node = builder.random({draw.limit(1 << 16), 1});
  if (draw.index % 2 == 1) set_bounds(node, {-1, 1});
  return {{builder.call()}, kOnnxFitLaw};
}

// Several nodes that read one input, or each other, with and without another type.
Case lowering_case(Draw& draw) {
  const Setting& setting = draw.setting;
  const DType other = setting.backend_dtypes[draw.index % setting.backend_dtypes.size()];
  const Shape shape = draw_shape_near(draw, 1 << 10, 2);
  Builder builder(draw);
  const std::string input = builder.given(other, shape);
  const std::string first = builder.like(input, setting.dtype).output;
  if (draw.chance(0.5)) builder.like(first);
  if (draw.chance(0.5)) builder.uniform(shape, setting.dtype);
  const bool popart_takes = other == DType::kFloat16 || other == DType::kFloat32;
  if (setting.contract.onnx_popart ? popart_takes : is_real(other)) builder.like(input);
  return {{builder.call()}, kOnnxFitLaw};
}

// A node that is drawn again for each of its readers, or a run that reads the last one's,
// disagrees.
Call reductions_call(Draw& draw) {
  constexpr std::array<Bounds, 3> kBounds{{{-1, 1}, {0, 1}, {-3, -1}}};
  Builder builder(draw);
  const Shape shape = draw_shape_near(draw, 16 << draw.integer(0, 9), draw.index % 3 + 1);
  OnnxNode& random = builder.random(shape);
  set_bounds(random, kBounds[draw.integer(0, kBounds.size() - 1)]);
  const std::string name = random.output;
  for (const char* op_type : kReductions) builder.reduction(op_type, name, std::ssize(shape));
  if (draw.index % 4 == 1) builder.like(builder.model.outputs.back());
  if (draw.index % 4 == 3) std::erase(builder.model.outputs, name);
  return builder.call(2);
}

Call special_call(Draw& draw) {
  Builder builder(draw);
  const Shape shape = draw_shape_near(draw, 4 << draw.integer(0, 6), draw.index % 2 + 1);
  Tensor input(draw.setting.dtype, shape);
  for (int64_t flat = 0; flat < input.size(); ++flat) input.set_real(flat, draw.data.unit() - 0.5);
  const double special = draw.index % 4 < 3 ? std::nan("") : draw.data.sign() * HUGE_VAL;
  input.set_real(draw.data.position(input.size()), special);
  const std::string name = builder.given(std::move(input));
  for (const char* op_type : kReductions) builder.reduction(op_type, name, std::ssize(shape));
  return builder.call();
}

// Nodes alike in all but their names, which a compiler may merge or a runtime seed in a row.
Case nodes_case(Draw& draw) {
  const DType dtype = draw.setting.dtype;
  const int64_t count = draw.index % 4 == 3 ? 12 : 3 + draw.index % 2;
  const Shape shape{count > 4 ? 1 << 9 : 1 << 12};
  Builder builder(draw);
  const std::string input = draw.index % 2 == 1 ? builder.given(dtype, shape) : "";
  for (int64_t i = 0; i < count; ++i) {
    input.empty() ? builder.uniform(shape, dtype) : builder.like(input);
  }
  return {{builder.call()}, kOnnxIndependenceLaw};
}

// With two nodes, one's next draw may be what the other just drew.
Case runs_case(Draw& draw) {
  constexpr std::array<int64_t, 3> kRuns{3, 2, 20};
  const int64_t runs = kRuns[draw.index % 3];
  Builder builder(draw);
  for (int64_t i = 0; i < (runs == 3 ? 1 : 2); ++i) builder.random({runs > 3 ? 1 << 8 : 1 << 12});
  return {{builder.call(runs)}, kOnnxIndependenceLaw};
}

// Seeding by seed + node or seed + run makes sessions of adjacent seeds overlap.
Case seeds_case(Draw& draw) {
  Builder builder(draw);
  for (int i = 0; i < 2; ++i) builder.random({384});
  const uint64_t base = draw.index % 2 == 0 ? 0 : draw_seed(draw);
  Case test{{builder.call(2, base)}, kOnnxIndependenceLaw};
  for (int bit = 0; bit < (draw.setting.contract.seed_32_bits ? 32 : 64); ++bit) {
    test.calls.push_back(builder.call(bit == 0 ? 2 : 1, base ^ uint64_t{1} << bit));
  }
  return test;
}

Case repeat_case(Draw& draw) {
  Builder builder(draw);
  for (int i = 0; i < 2; ++i) builder.random({1 + draw.extent(256), 3});
  const Call call = builder.call(3, draw.index == 0 ? 0 : draw_seed(draw));
  return {{call, builder.call(), call}, repeatable_law().name};
}

Case seed_attribute_case(Draw& draw) {
  constexpr std::array kSeeds{0.F, 1.F, 42.F, 16777216.F};
  Builder builder(draw);
  builder.random({1 + draw.extent(256), 3}).seed = kSeeds[draw.index % kSeeds.size()];
  return {{builder.call(), builder.call()}, kOnnxSeedAttributeLaw};
}

Case seeded_nodes_case(Draw& draw) {
  const std::vector<std::vector<float>> seeds{{0, 1}, {1, 2}, {100, 101, 102}};
  Builder builder(draw);
  for (const float seed : seeds[draw.index % seeds.size()]) builder.random({1 << 12}).seed = seed;
  return {{builder.call()}, kOnnxIndependenceLaw};
}

Call popart_call(Draw& draw) {
  Builder builder(draw);
  const Shape shape{draw.extent(64)};
  if (draw.index % 4 == 1) {
    builder.like(builder.given(DType::kFloat64, shape));
  } else if (draw.index % 8 == 3) {
    builder.uniform(shape, DType::kFloat64);
  } else {
    builder.random(shape).seed = draw.index % 4 == 0 ? 0 : 1;
  }
  return builder.call();
}

Call invalid_call(Draw& draw) {
  Builder builder(draw);
  builder.reduction("ReduceSum", builder.uniform({2, 3}, draw.setting.dtype).output, 2);
  const Forms forms = forms_of(builder.model);
  if (draw.index % 3 == 0) builder.model.nodes[1].input = "undefined";
  if (draw.index % 3 == 1) builder.model.nodes[1].axes = {2};
  Call call = call_of({builder.model}, forms);
  if (draw.index % 3 == 2) std::ranges::fill(call.tensor("model").bytes(), std::byte{0xff});
  return call;
}

std::vector<CheckKind> checks() {
  const auto is_popart = [](const Setting& setting) { return setting.contract.onnx_popart; };
  const auto is_standard = [](const Setting& setting) { return !setting.contract.onnx_popart; };
  const auto is_deterministic = [](const Setting& setting) {
    return !setting.contract.nondeterministic;
  };
  return {
      {"shape", "A random node has its shape and type, and the default bounds.", 12,
       single(shape_call)},
      {"empty", "A random node with an empty axis.", 4, single(empty_call)},
      {"range", "A random node keeps and fills its range.", 18, range_case},
      {"distribution", "A random node's output is uniform.", 2, distribution_case},
      {"lowering", "Each RandomUniformLike keeps its dtype, and lowers to one RandomUniform.", 16,
       lowering_case},
      {"reductions", "Reductions of a random node agree with its own output.", 16,
       single(reductions_call)},
      {"special", "A NaN or an infinity in a model's input reaches its reductions.", 16,
       single(special_call)},
      {"nodes", "A model's random nodes are independent, jointly and in pairs.", 4, nodes_case},
      {"runs", "Each run of a session draws afresh.", 3, runs_case},
      {"seeds", "Every declared bit of the session seed matters.", 2, seeds_case},
      {"repeat", "The same session seed replays every run.", 4, repeat_case, is_deterministic},
      {"seed_attribute", "A node's seed attribute fixes its draw in every session.", 4,
       seed_attribute_case,
       [=](const Setting& setting) { return is_standard(setting) && is_deterministic(setting); }},
      {"seeded_nodes", "Nodes with different seed attributes are independent.", 3,
       seeded_nodes_case, is_standard},
      {"refusals", "A seed attribute and float64 are refused in PopART's words.", 12,
       single(popart_call), is_popart},
      invalid_check(6, invalid_call)};
}

std::vector<DType> value_types(const Call& call) {
  std::vector<DType> dtypes;
  try {
    for (const auto& [name, form] : forms_of(onnx_run_of(call).model)) dtypes.push_back(form.dtype);
  } catch (const InvalidInput&) {
    // A broken model has no values, and is refused under any contract.
  }
  return dtypes;
}

}  // namespace

Family onnx_family() {
  using enum Parameter::Kind;
  const Op op{.name = "onnx_run",
              // The model fixes its inputs' shapes, so only `simplify` may cut them.
              .parameters = {{"model", kBytes, "."},
                             {.name = "x", .kind = kData, .optional = true},
                             {.name = "y", .kind = kData, .optional = true},
                             {"seed", kUnsigned},
                             {"runs", kInt}},
              .results = {"outputs"},
              .dtypes = real_dtypes(),
              .validate = validate_onnx_run,
              .judge = judge_onnx_run,
              .checks = checks(),
              .simplify = simpler_runs,
              .required_refusal = popart_refusal,
              .inner_types = value_types};
  return {{op}, onnx_laws()};
}

}  // namespace opconform
