#include "reference/onnx/model.hpp"

#include <algorithm>

#include "reference/errors.hpp"

namespace opconform {
namespace {

const Form& form_of(const std::string& name, const Forms& forms) {
  require_valid(forms.contains(name), "'{}' is read before it is defined", name);
  return forms.at(name);
}

Form reduced_form(const OnnxNode& node, const Form& input) {
  require_valid(is_real(input.dtype), "{} reads {}, not a floating-point type", node.op_type,
                name_of(input.dtype));
  const int64_t rank = std::ssize(input.shape);
  std::vector<bool> reduced(rank, node.axes.empty());
  for (const int64_t axis : node.axes) {
    require_valid(axis >= -rank && axis < rank && !reduced[(axis + rank) % rank],
                  "axes {} do not suit shape {}", to_string(node.axes), to_string(input.shape));
    reduced[(axis + rank) % rank] = true;
  }
  Form result{input.dtype};
  for (int64_t axis = 0; axis < rank; ++axis) {
    require_valid(!reduced[axis] || input.shape[axis] > 0 || node.op_type == "ReduceSum",
                  "{} reduces an empty axis", node.op_type);
    if (!reduced[axis] || node.keepdims)
      result.shape.push_back(reduced[axis] ? 1 : input.shape[axis]);
  }
  return result;
}

Form form_of(const OnnxNode& node, const Forms& forms) {
  if (!node.is_random()) return reduced_form(node, form_of(node.input, forms));
  const Uniform uniform = uniform_of(node, forms);
  validate(uniform);
  return {uniform.dtype, uniform.shape};
}

}  // namespace

const Tensor* OnnxModel::given(const std::string& name) const {
  for (const auto& [input, tensor] : inputs) {
    if (input == name) return &tensor;
  }
  return initializers.contains(name) ? &initializers.at(name) : nullptr;
}

bool OnnxModel::reads(const std::string& name) const {
  return std::ranges::count(outputs, name) + std::ranges::count(nodes, name, &OnnxNode::input) > 0;
}

OnnxModel pruned(OnnxModel model) {
  for (size_t i = model.nodes.size(); i-- > 0;) {
    if (!model.reads(model.nodes[i].output)) model.nodes.erase(model.nodes.begin() + i);
  }
  const auto is_unread = [&](const auto& entry) { return !model.reads(entry.first); };
  std::erase_if(model.inputs, is_unread);
  std::erase_if(model.initializers, is_unread);
  return model;
}

std::string reduction_op_of(const std::string& op_type) {
  static const std::map<std::string, std::string> ops{{"ReduceMin", "reduce_min"},
                                                      {"ReduceMax", "reduce_max"},
                                                      {"ReduceMean", "reduce_mean"},
                                                      {"ReduceSum", "reduce_sum"}};
  return ops.contains(op_type) ? ops.at(op_type) : "";
}

Forms forms_of(const OnnxModel& model) {
  Forms forms;
  const auto define = [&](const std::string& name, Form form) {
    require_valid(forms.emplace(name, std::move(form)).second, "'{}' is defined twice", name);
  };
  for (const auto& [name, tensor] : model.inputs) define(name, {tensor.dtype(), tensor.shape()});
  for (const auto& [name, tensor] : model.initializers) {
    define(name, {tensor.dtype(), tensor.shape()});
  }
  for (const OnnxNode& node : model.nodes) define(node.output, form_of(node, forms));
  require_valid(!model.outputs.empty(), "the graph has no outputs");
  for (const std::string& name : model.outputs) form_of(name, forms);
  return forms;
}

Uniform uniform_of(const OnnxNode& node, const Forms& forms) {
  const Form usual = node.op_type == "RandomUniform" ? Form{DType::kFloat32, node.shape}
                                                     : form_of(node.input, forms);
  return {usual.shape, node.dtype.value_or(usual.dtype), node.low, node.high};
}

std::string to_string(const OnnxNode& node) {
  std::string text =
      node.op_type == "RandomUniform" ? "shape=" + to_string(node.shape) : node.input;
  if (node.dtype) text += fmt::format(", dtype={}", name_of(*node.dtype));
  if (node.low != 0 || node.high != 1)
    text += fmt::format(", low={}, high={}", node.low, node.high);
  if (node.seed) text += fmt::format(", seed={}", *node.seed);
  if (!node.axes.empty()) text += ", axes=" + to_string(node.axes);
  if (!node.keepdims) text += ", keepdims=0";
  return fmt::format("{} = {}({})", node.output, node.op_type, text);
}

}  // namespace opconform
