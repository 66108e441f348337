#include "properties/onnx/wire.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

#include "properties/onnx/protos.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

constexpr std::array kInputArguments{"x", "y"};

bool takes_axes_as_input(const OnnxNode& node, int64_t opset) {
  return opset >= (node.op_type == "ReduceSum" ? 13 : 18);
}

// Leaves out each attribute that has its default, so that the defaults are tested.
void write(const OnnxNode& node, int64_t opset, onnx::GraphProto& graph) {
  onnx::NodeProto& proto = *graph.add_node();
  proto.set_op_type(node.op_type);
  proto.add_output(node.output);
  if (!node.input.empty()) proto.add_input(node.input);
  const auto add = [&](const char* name, AttributeProto::AttributeType type) {
    AttributeProto* attribute = proto.add_attribute();
    attribute->set_name(name);
    attribute->set_type(type);
    return attribute;
  };
  const auto add_list = [&](const char* name, const IntList& list) {
    add(name, AttributeProto::INTS)->mutable_ints()->Add(list.begin(), list.end());
  };
  if (node.op_type == "RandomUniform") add_list("shape", node.shape);
  if (node.dtype) add("dtype", AttributeProto::INT)->set_i(code_of(*node.dtype));
  if (node.low != 0) add("low", AttributeProto::FLOAT)->set_f(node.low);
  if (node.high != 1) add("high", AttributeProto::FLOAT)->set_f(node.high);
  if (node.seed) add("seed", AttributeProto::FLOAT)->set_f(*node.seed);
  if (!node.keepdims) add("keepdims", AttributeProto::INT)->set_i(0);
  if (node.axes.empty()) return;
  if (!takes_axes_as_input(node, opset)) return add_list("axes", node.axes);
  proto.add_input(node.output + "_axes");
  write_value(proto.input(1),
              Tensor::of_integers(DType::kInt64, {std::ssize(node.axes)}, node.axes),
              *graph.add_initializer());
}

std::string serialized(const OnnxModel& model, const Forms& forms) {
  onnx::ModelProto proto;
  // The lowest that opsets 11, 18 and 22 may go with.
  proto.set_ir_version(model.opset <= 11 ? 6 : model.opset <= 18 ? 8 : 10);
  proto.add_opset_import()->set_version(model.opset);
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_name("opconform");
  for (const auto& [name, tensor] : model.inputs) {
    write_value(name, Form{tensor.dtype(), tensor.shape()}, *graph.add_input());
  }
  for (const auto& [name, tensor] : model.initializers)
    write_value(name, tensor, *graph.add_initializer());
  for (const OnnxNode& node : model.nodes) write(node, model.opset, graph);
  for (const std::string& name : model.outputs)
    write_value(name, forms.at(name), *graph.add_output());
  return proto.SerializeAsString();
}

// False if the node has no such attribute.
bool read(const AttributeProto& attribute, OnnxNode& node) {
  const std::string& name = attribute.name();
  const IntList list(attribute.ints().begin(), attribute.ints().end());
  if (!node.is_random()) {
    if (name == "axes") node.axes = list;
    if (name == "keepdims") node.keepdims = attribute.i() != 0;
    return name == "axes" || name == "keepdims" ||
           (name == "noop_with_empty_axes" && attribute.i() == 0);
  }
  if (name == "shape") node.shape = list;
  if (name == "dtype") node.dtype = dtype_of(attribute.i());
  if (name == "low") node.low = attribute.f();
  if (name == "high") node.high = attribute.f();
  if (name == "seed") node.seed = attribute.f();
  return name == "dtype" || name == "low" || name == "high" || name == "seed" ||
         (name == "shape" && node.op_type == "RandomUniform");
}

OnnxNode read(const onnx::NodeProto& proto, const OnnxModel& model) {
  const std::string& op_type = proto.op_type();
  const bool reduces = !reduction_op_of(op_type).empty();
  if ((!reduces && op_type != "RandomUniform" && op_type != "RandomUniformLike") ||
      (!proto.domain().empty() && proto.domain() != "ai.onnx")) {
    throw UserError(fmt::format("onnx_run cannot judge a {} node", op_type));
  }
  const int least = op_type == "RandomUniform" ? 0 : 1;
  require_valid(proto.output_size() == 1 && proto.input_size() >= least &&
                    proto.input_size() <= (reduces ? 2 : least),
                "{} has the wrong number of inputs or outputs", op_type);
  OnnxNode node{op_type, proto.output(0), least == 0 ? "" : proto.input(0)};
  for (const AttributeProto& attribute : proto.attribute()) {
    if (read(attribute, node)) continue;
    throw UserError(
        fmt::format("onnx_run cannot judge {} on a {} node", attribute.name(), op_type));
  }
  if (proto.input_size() == 2 && !proto.input(1).empty()) {
    const Tensor* axes = model.given(proto.input(1));
    require_valid(axes != nullptr && axes->dtype() == DType::kInt64,
                  "the axes of {} are not an int64 initializer", op_type);
    node.axes = axes->integers();
  }
  return node;
}

void bind_inputs(const onnx::GraphProto& graph, const Call& call, OnnxModel& model) {
  std::vector<const Tensor*> tensors;
  for (const char* name : kInputArguments) {
    if (call.has(name)) tensors.push_back(&call.tensor(name));
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (model.initializers.contains(input.name())) continue;
    require_valid(model.inputs.size() < tensors.size(), "no tensor is given for input '{}'",
                  input.name());
    const Tensor& tensor = *tensors[model.inputs.size()];
    const auto& type = input.type().tensor_type();
    const auto fits = [](const onnx::TensorShapeProto::Dimension& dimension, int64_t extent) {
      return !dimension.has_dim_value() || dimension.dim_value() == extent;
    };
    require_valid(
        type.elem_type() == code_of(tensor.dtype()) &&
            (!type.has_shape() || std::ranges::equal(type.shape().dim(), tensor.shape(), fits)),
        "input '{}' has another type or shape than the model says", input.name());
    model.inputs.emplace_back(input.name(), tensor);
  }
  require_valid(model.inputs.size() == tensors.size(),
                "more tensors are given than the model takes");
}

}  // namespace

Call call_of(const OnnxRun& run, const Forms& forms) {
  const Tensor model = bytes_of(serialized(run.model, forms));
  Call call{"onnx_run", {{"model", model}, {"x"}, {"y"}, {"seed", run.seed}, {"runs", run.runs}}};
  for (size_t i = 0; i < run.model.inputs.size(); ++i) {
    call.at(kInputArguments.at(i)) = run.model.inputs[i].second;
  }
  return call;
}

OnnxRun onnx_run_of(const Call& call) {
  OnnxRun run{{}, call.get<uint64_t>("seed"), call.get<int64_t>("runs")};
  require_valid(run.runs >= 1 && run.runs <= kMaxOnnxRuns, "runs is {}, not 1 to {}", run.runs,
                kMaxOnnxRuns);
  const Tensor& bytes = call.tensor("model");
  onnx::ModelProto proto;
  require_valid(bytes.dtype() == DType::kUInt8 && bytes.rank() == 1 &&
                    proto.ParseFromArray(bytes.bytes().data(), static_cast<int>(bytes.size())) &&
                    proto.has_graph(),
                "model is not a uint8 vector that holds a serialized ModelProto");
  const onnx::GraphProto& graph = proto.graph();
  if (std::max(graph.node_size(), graph.output_size()) > kMaxOnnxNodes) {
    throw UserError(
        fmt::format("the graph is past the limit of {} nodes or outputs", kMaxOnnxNodes));
  }
  OnnxModel& model = run.model;
  for (const auto& opset : proto.opset_import()) {
    if (opset.domain().empty() || opset.domain() == "ai.onnx") model.opset = opset.version();
  }
  for (const TensorProto& tensor : graph.initializer()) {
    model.initializers[tensor.name()] = tensor_of(tensor);
  }
  bind_inputs(graph, call, model);
  for (const onnx::NodeProto& node : graph.node()) model.nodes.push_back(read(node, model));
  for (const auto& output : graph.output()) model.outputs.push_back(output.name());
  // Axes now live in their nodes.
  std::erase_if(model.initializers, [&](const auto& entry) { return !model.reads(entry.first); });
  return run;
}

std::string onnx_name_of(DType dtype) { return TensorProto::DataType_Name(code_of(dtype)); }

}  // namespace opconform
