#include "impl/onnx/ops.hpp"

#include <bit>
#include <cstring>
#include <random>

#include "impl/onnx/graph.hpp"

namespace opconform::impl {
namespace {

constexpr int64_t kMaxRuns = 64;

// Hashed, so that no kernel is ever handed related seeds.
uint64_t seed_of(const RandomStep& random, uint64_t session_seed, uint32_t step, uint32_t run) {
  const uint64_t source = random.seed ? std::bit_cast<uint32_t>(*random.seed) : session_seed;
  std::seed_seq sequence{static_cast<uint32_t>(source), static_cast<uint32_t>(source >> 32),
                         random.seed ? 0 : step + 1, run};
  uint32_t words[2];
  sequence.generate(std::begin(words), std::end(words));
  return uint64_t{words[0]} << 32 | words[1];
}

LocalCall random_call(const Step& step, const RandomStep& random, uint64_t seed) {
  LocalCall call("random_uniform");
  call.list("shape", step.shape).string("dtype", name_of(step.type));
  return call.real("low", random.low).real("high", random.high).unsigned_integer("seed", seed);
}

LocalCall reduce_call(const ReduceStep& reduce, const View& input) {
  LocalCall call(reduce.kernel);
  call.tensor("x", input);
  reduce.axes.empty() ? call.none("dims") : call.list("dims", reduce.axes);
  return call.flag("keepdim", reduce.keepdims).none("dtype");
}

void add_copy(Call& call, const View& value) {
  const View out = call.output(value.type, value.shape);
  if (value.size() == 0) return;
  if (value.is_row_major()) {
    std::memcpy(out.data, value.data, value.size() * size_of(value.type));
  } else {
    is_real(value.type) ? out.assign(value.reals()) : out.assign(value.integers());
  }
}

void run_once(const Backend& backend, const Graph& graph, uint32_t run, Call& call) {
  const uint64_t session_seed = call.unsigned_integer("seed");
  std::map<std::string, View> values = graph.given;
  std::vector<Buffer> results;
  for (uint32_t index = 0; index < graph.steps.size(); ++index) {
    const Step& step = graph.steps[index];
    const auto* random = std::get_if<RandomStep>(&step.action);
    const auto* reduce = std::get_if<ReduceStep>(&step.action);
    LocalCall kernel = random != nullptr
                           ? random_call(step, *random, seed_of(*random, session_seed, index, run))
                           : reduce_call(*reduce, values.at(reduce->input));
    values[step.output] = results.emplace_back(kernel.run(backend).at(0));
  }
  for (const std::string& name : graph.outputs) add_copy(call, values.at(name));
}

void add_lowered_text(const Graph& graph, Call& call) {
  std::string text;
  for (const Step& step : graph.steps) text += step.op_type + " " + name_of(step.type) + "\n";
  add_copy(call, {text.data(), Type::kUInt8, {std::ssize(text)}, {1}});
}

void onnx_run(const Backend& backend, OnnxDialect dialect, Call& call) {
  const View model = call.tensor("model");
  require(model.type == Type::kUInt8 && model.rank() == 1, "model must be a uint8 vector");
  const int64_t runs = call.integer("runs");
  require(runs >= 1 && runs <= kMaxRuns, "runs must be 1 to 64");
  std::vector<std::byte> bytes;
  for (const int64_t byte : model.integers()) bytes.push_back(static_cast<std::byte>(byte));
  std::vector<View> inputs;
  for (const char* name : {"x", "y"}) {
    if (call.has(name)) inputs.push_back(call.tensor(name));
  }
  const Graph graph = lower_model(bytes, inputs, dialect);
  for (uint32_t run = 0; run < runs; ++run) run_once(backend, graph, run, call);
  add_lowered_text(graph, call);
}

}  // namespace

void add_onnx_ops(Backend& backend, OnnxDialect dialect) {
  backend.ops["onnx_run"] = [&backend, dialect](Call& call) { onnx_run(backend, dialect, call); };
}

}  // namespace opconform::impl
