#include "properties/graph/calls.hpp"

#include "properties/graph/onnx_form.hpp"
#include "properties/graph/program_json.hpp"
#include "properties/onnx/protos.hpp"
#include "reference/errors.hpp"

namespace opconform::graph {

Call graph_call(const Program& whole) {
  const Program program = renamed(pruned(whole));
  require_valid(!program.inputs.empty() && program.inputs.size() <= kMostInputs,
                "a graph has 1 to {} inputs", kMostInputs);
  const Forms forms = forms_of(program);
  for (const Node& node : program.nodes) {
    require_specified(has_onnx_form(node, forms), "a node has no form in ONNX");
  }
  Call call{"graph", {{"program", to_json(program)}, {"model", bytes_of(to_onnx(program, forms))}}};
  for (size_t i = 0; i < kMostInputs; ++i) {
    Argument& input = call.args.emplace_back(Argument{fmt::format("x{}", i)});
    if (i < program.inputs.size()) input.value = program.leaves.at(input.name);
  }
  return call;
}

Program program_of(const Call& call) {
  // Each step of a search asks again, and a model's constants take a while to read.
  thread_local std::optional<std::pair<std::string, Program>> last;
  const std::string& json = call.get<std::string>("program");
  if (!last || last->first != json) last = {json, program_from(json)};
  Program program = last->second;
  Names given;
  for (const Argument& input : std::span(call.args).subspan(2)) {
    if (input.value != Value{}) given.push_back(input.name);
  }
  require_valid(given == program.inputs, "the program takes other inputs than are given");
  for (const std::string& name : given) {
    const Tensor& tensor = call.tensor(name);
    Tensor& leaf = program.leaves.at(name);
    require_valid(tensor.dtype() == leaf.dtype() && tensor.shape() == leaf.shape(),
                  "{} has another type or shape than the program says", name);
    leaf = tensor;
  }
  require_valid(!program.outputs.empty(), "the program has no output");
  return program;
}

}  // namespace opconform::graph
