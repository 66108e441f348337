#include "properties/onnx/judge.hpp"

#include <algorithm>
#include <sstream>

#include "properties/judge/judge.hpp"
#include "properties/random/statistics/sample.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

std::string refusal_of(const OnnxModel& model, const Forms& forms) {
  for (const OnnxNode& node : model.nodes) {
    if (!node.is_random()) continue;
    if (node.seed)
      return "Optional seed attribute is not supported. Use session::setRandomSeed instead.";
    const DType dtype = forms.at(node.output).dtype;
    if (dtype == DType::kFloat16 || dtype == DType::kFloat32) continue;
    return node.dtype
               ? fmt::format("The data type {} is not supported in Poplar", onnx_name_of(dtype))
               : "Unsupported data type requested: " + onnx_name_of(dtype);
  }
  return "";
}

// Where the reduction's input is not an output, only an extreme of a random node can be placed.
Verdict judge_blind_reduction(const OnnxNode& node, const Tensor& output, const OnnxModel& model,
                              const Forms& forms, const Contract& contract) {
  const OnnxNode& source = *std::ranges::find(model.nodes, node.input, &OnnxNode::output);
  if (!source.is_random() || (node.op_type != "ReduceMin" && node.op_type != "ReduceMax"))
    return {};
  return judge_range(node.output, output, uniform_of(source, forms), contract);
}

Verdict judge_reduction(const OnnxNode& node, const Tensor& input, const Tensor& output,
                        const Contract& contract, Tier tier) {
  const Call call{reduction_op_of(node.op_type),
                  {{"x", input},
                   {"dims", node.axes.empty() ? Value{} : Value{node.axes}},
                   {"keepdim", node.keepdims},
                   {"dtype"}}};
  Verdict verdict = op_named(call.op).judge(call, {output}, contract, tier);
  if (verdict.failed()) {
    verdict.lines[0].insert(0, fmt::format("{} disagrees with {}: ", node.output, node.input));
  }
  return verdict;
}

Verdict judge_run(const OnnxModel& model, const Forms& forms, int64_t run,
                  const std::vector<Tensor>& outputs, const Contract& contract, Tier tier) {
  Verdict verdict;
  for (size_t i = 0; i < model.outputs.size() && !verdict.failed(); ++i) {
    const std::string& name = model.outputs[i];
    const Tensor& output = outputs[run * model.outputs.size() + i];
    verdict.merge(expect_form(name, output, forms.at(name).dtype, forms.at(name).shape));
    if (!verdict.failed()) {
      verdict.merge(expect_equal(name, output, *value_in_run(name, run, model, outputs)));
    }
  }
  for (const OnnxNode& node : model.nodes) {
    const Tensor* output = value_in_run(node.output, run, model, outputs);
    if (verdict.failed() || output == nullptr) continue;
    if (node.is_random()) {
      verdict.merge(judge_uniform(node.output, *output, uniform_of(node, forms), contract));
    } else if (const Tensor* input = value_in_run(node.input, run, model, outputs)) {
      verdict.merge(judge_reduction(node, *input, *output, contract, tier));
    } else {
      verdict.merge(judge_blind_reduction(node, *output, model, forms, contract));
    }
  }
  return verdict;
}

int64_t random_nodes_of(const OnnxModel& model, const Forms& forms, DType dtype) {
  return std::ranges::count_if(model.nodes, [&](const OnnxNode& node) {
    return node.is_random() && forms.at(node.output).dtype == dtype;
  });
}

Verdict judge_lowered(const Tensor& lowered, const OnnxModel& model, const Forms& forms) {
  const Verdict form = expect_form("the lowered graph", lowered, DType::kUInt8, {lowered.size()});
  if (form.failed()) return form;
  std::map<std::string, int64_t> counts;
  std::istringstream text(
      std::string(reinterpret_cast<const char*>(lowered.bytes().data()), lowered.size()));
  for (std::string line; std::getline(text, line);) {
    std::string op_type;
    std::string dtype;
    std::istringstream(line) >> op_type >> dtype;
    if (op_type == "RandomUniformLike") {
      return Verdict::failure("lowering", "the lowered graph still holds a RandomUniformLike");
    }
    if (op_type == "RandomUniform") ++counts[dtype];
  }
  // A node whose values no output shows may be dropped.
  OnnxModel shown = model;
  for (OnnxNode& node : shown.nodes) {
    if (node.is_random()) node.input.clear();
  }
  shown = pruned(std::move(shown));
  for (const DType dtype : real_dtypes()) {
    const int64_t count = counts[std::string(name_of(dtype))];
    const int64_t expected = random_nodes_of(model, forms, dtype);
    if (count > expected || count < random_nodes_of(shown, forms, dtype)) {
      return Verdict::failure(
          "lowering", fmt::format("the lowered graph has {} RandomUniform of type {}, expected {}",
                                  count, name_of(dtype), expected));
    }
  }
  return {};
}

}  // namespace

void validate_onnx_run(const Call& call, const Contract& contract) {
  const OnnxRun run = onnx_run_of(call);
  const Forms forms = forms_of(run.model);
  const std::string refusal = contract.onnx_popart ? refusal_of(run.model, forms) : "";
  require_valid(refusal.empty(), "under onnx=popart: {}", refusal);
}

std::string popart_refusal(const Call& call, const Contract& contract) {
  if (!contract.onnx_popart || why_invalid(call, {})) return "";
  const OnnxRun run = onnx_run_of(call);
  return refusal_of(run.model, forms_of(run.model));
}

Verdict judge_onnx_run(const Call& call, const std::vector<Tensor>& outputs,
                       const Contract& contract, Tier tier) {
  const auto [model, seed, runs] = onnx_run_of(call);
  const Forms forms = forms_of(model);
  const size_t values = runs * model.outputs.size();
  const bool has_lowered = outputs.size() == values + 1;
  if (contract.onnx_popart && outputs.size() == values) {
    return Verdict::failure("lowering",
                            "onnx=popart requires the lowered graph as the last result");
  }
  Verdict verdict = has_lowered ? Verdict{} : expect_output_count(outputs, values);
  for (int64_t run = 0; run < runs && !verdict.failed(); ++run) {
    verdict.merge(judge_run(model, forms, run, outputs, contract, tier));
    if (verdict.failed() && runs > 1) verdict.lines[0].insert(0, fmt::format("run {}: ", run + 1));
  }
  if (has_lowered) verdict.merge(judge_lowered(outputs.back(), model, forms));
  return with_model(std::move(verdict), model);
}

const Tensor* value_in_run(const std::string& name, int64_t run, const OnnxModel& model,
                           const std::vector<Tensor>& outputs) {
  if (const Tensor* given = model.given(name)) return given;
  const auto found = std::ranges::find(model.outputs, name);
  if (found == model.outputs.end()) return nullptr;
  return &outputs[run * model.outputs.size() + (found - model.outputs.begin())];
}

Verdict with_model(Verdict verdict, const OnnxModel& model) {
  constexpr size_t kNodesShown = 6;
  if (!verdict.failed()) return verdict;
  for (size_t i = 0; i < std::min(model.nodes.size(), kNodesShown); ++i) {
    verdict.lines.push_back((i == 0 ? "where " : "      ") + to_string(model.nodes[i]));
  }
  if (model.nodes.size() > kNodesShown) {
    verdict.lines.push_back(fmt::format("      and {} more", model.nodes.size() - kNodesShown));
  }
  return verdict;
}

}  // namespace opconform
