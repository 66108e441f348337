#include "properties/graph/onnx_form.hpp"

#include <fmt/core.h>

#include <numbers>

#include "properties/graph/onnx_names.hpp"
#include "properties/onnx/protos.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::graph {
namespace {

using enum DType;

// Writes one of our nodes as one or more of ONNX's.
class NodeWriter {
 public:
  NodeWriter(const Node& node, const Forms& forms, onnx::GraphProto& graph)
      : node_(node), forms_(forms), data_(data_form_of(node, forms)), graph_(graph) {}

  void write() {
    emit_nodes();
    graph_.mutable_node()->rbegin()->set_output(0, node_.results[0]);
  }

 private:
  // The last node that it emits gives the result.
  std::string emit_nodes() {
    const std::string& op = node_.op;
    if (const auto type = op_type_in(kLogicalOnnxNames, op);
        !type.empty() && data_.dtype == kBool) {
      return emit(type, operands());
    }
    if (const auto type = op_type_in(kPlainOnnxNames, op); !type.empty())
      return emit(type, operands());
    if (const auto type = op_type_in(kAxisOnnxNames, op); !type.empty()) {
      return emit(type, operands(), {{"axis", attribute("dim")}});
    }
    if (const auto type = op_type_in(kWindowOnnxNames, op); !type.empty()) return windowed(type);
    if (const auto type = op_type_in(kReductionOnnxNames, op); !type.empty()) {
      return emit(type, {in_result_type(), has("dims") ? integers(list("dims")) : ""},
                  {{"keepdims", attribute("keepdim")}});
    }
    if (op == "ne") return emit("Not", {emit("Equal", operands())});
    if (op == "rsqrt") return emit("Reciprocal", {emit("Sqrt", operands())});
    if (op == "elu") return emit("Elu", operands(), {{"alpha", attribute("alpha")}});
    if (op == "silu") return emit("Mul", {tensor("x"), emit("Sigmoid", operands())});
    if (op == "gelu") return gelu();
    if (op == "clamp") return clamp();
    if (op == "cast") return cast(tensor("x"), result().dtype);
    if (op == "linear") return linear();
    if (op == "cumsum") {
      return emit("CumSum", {in_result_type(), constant(Tensor::of_integers(kInt64, {}, {dim()}))});
    }
    if (op.ends_with("_norm")) return norm();
    if (op.ends_with("_add")) return scatter();
    return movement();
  }

  std::string movement() {
    const std::string& op = node_.op;
    const std::string x = tensor("x");
    if (op == "reshape") return emit("Reshape", {x, integers(list("shape"))});
    if (op == "permute") {
      IntList dims = list("dims");
      for (int64_t& dim : dims) dim += dim < 0 ? std::ssize(dims) : 0;
      return emit("Transpose", {x}, {{"perm", dims}});
    }
    if (op == "flip") {
      const size_t count = list("dims").size();
      return emit("Slice", {x, integers(IntList(count, -1)), integers(IntList(count, INT64_MIN)),
                            integers(list("dims")), integers(IntList(count, -1))});
    }
    if (op == "slice") {
      const auto bound = [&](const char* name, int64_t otherwise) {
        return integers({has(name) ? std::get<int64_t>(attribute(name)) : otherwise});
      };
      return emit("Slice", {x, bound("start", 0), bound("stop", INT64_MAX), bound("dim", 0),
                            bound("step", 1)});
    }
    const auto mode = std::get<std::string>(attribute("mode"));
    const double value = std::get<double>(attribute("value"));
    return emit("Pad",
                {x, integers(joined("before", "after")),
                 mode == "constant" && value != 0 ? number(value, data_.dtype) : ""},
                {{"mode", mode == "replicate" ? "edge" : mode}});
  }

  std::string windowed(const std::string& op_type) {
    Attributes attributes{{"kernel_shape", attribute("kernel")},
                          {"strides", attribute("stride")},
                          {"pads", joined("padding", "padding")},
                          {"dilations", attribute("dilation")},
                          {"group", attribute("groups")}};
    for (const char* name : {"output_padding", "ceil_mode", "count_include_pad"}) {
      attributes[name] = attribute(name);
    }
    if (node_.tensors.contains("weight")) {
      const Shape& weight = forms_.at(tensor("weight")).shape;
      attributes["kernel_shape"] = IntList(weight.begin() + 2, weight.end());
    }
    return emit(op_type, operands(), attributes);
  }

  // Its parts would lose too much in 16 bits.
  std::string gelu() {
    const DType real = size_of(data_.dtype) < 4 ? kFloat32 : data_.dtype;
    const std::string x = real == data_.dtype ? tensor("x") : cast(tensor("x"), real);
    std::string gate;
    if (attribute("approximate") == Value(std::string("tanh"))) {
      const std::string cube = emit("Pow", {x, number(3, real)});
      const std::string sum = emit("Add", {x, emit("Mul", {cube, number(0.044715, real)})});
      gate = emit("Tanh", {emit("Mul", {sum, number(0.7978845608028654, real)})});
    } else {
      gate = emit("Erf", {emit("Div", {x, number(std::numbers::sqrt2, real)})});
    }
    const std::string twice = emit("Mul", {x, emit("Add", {gate, number(1, real)})});
    const std::string out = emit("Mul", {twice, number(0.5, real)});
    return real == data_.dtype ? out : cast(out, data_.dtype);
  }

  std::string clamp() {
    const auto is_scalar = [&](const char* name) {
      return tensor(name).empty() || forms_.at(tensor(name)).shape.empty();
    };
    std::string x = tensor("x");
    if (is_scalar("min") && is_scalar("max")) {
      // In ONNX, a bound that is left out is the largest finite value.
      const auto bound = [&](const char* name, double otherwise) {
        return tensor(name).empty() && is_real(data_.dtype) ? number(otherwise, data_.dtype)
                                                            : tensor(name);
      };
      return emit("Clip", {x, bound("min", -HUGE_VAL), bound("max", HUGE_VAL)});
    }
    if (!tensor("min").empty()) x = emit("Max", {x, tensor("min")});
    return tensor("max").empty() ? x : emit("Min", {x, tensor("max")});
  }

  std::string linear() {
    if (data_.shape.size() == 2) return emit("Gemm", operands(), {{"transB", true}});
    const std::string product =
        emit("MatMul", {tensor("x"), emit("Transpose", {tensor("weight")})});
    return tensor("bias").empty() ? product : emit("Add", {product, tensor("bias")});
  }

  std::string norm() {
    const auto given_or = [&](const char* name, double neutral, const Shape& shape) {
      if (!tensor(name).empty()) return tensor(name);
      return constant(broadcast_to(Tensor::of_reals(data_.dtype, {}, {neutral}), shape));
    };
    if (node_.op == "batch_norm") {
      const Shape channels{data_.shape[1]};
      return emit("BatchNormalization",
                  {tensor("x"), given_or("weight", 1, channels), given_or("bias", 0, channels),
                   tensor("mean"), tensor("variance")},
                  {{"epsilon", attribute("eps")}});
    }
    const int64_t axes = std::get<int64_t>(attribute("axes"));
    return emit("LayerNormalization",
                {tensor("x"), given_or("weight", 1, {data_.shape.end() - axes, data_.shape.end()}),
                 tensor("bias")},
                {{"axis", -axes},
                 {"epsilon", attribute("eps")},
                 {"stash_type", int64_t{code_of(data_.dtype == kFloat64 ? kFloat64 : kFloat32)}}});
  }

  std::string scatter() {
    std::string index = tensor("index");
    if (node_.op == "index_add") {
      Shape along(data_.shape.size(), 1);
      along[dim()] = -1;
      index = emit("Reshape", {index, integers(along)});
      index = emit("Expand", {index, integers(forms_.at(tensor("source")).shape)});
    }
    return emit("ScatterElements", {tensor("x"), index, tensor("source")},
                {{"axis", dim()}, {"reduction", std::string("add")}});
  }

  std::string emit(const std::string& op_type, Names inputs, const Attributes& attributes = {}) {
    onnx::NodeProto& proto = *graph_.add_node();
    proto.set_op_type(op_type);
    while (inputs.back().empty()) inputs.pop_back();
    for (const std::string& input : inputs) proto.add_input(input);
    proto.add_output(fresh_name());
    for (const auto& [name, value] : attributes) {
      if (value != Value{}) write_value(name, value, *proto.add_attribute());
    }
    return proto.output(0);
  }

  std::string constant(const Tensor& tensor) {
    std::string name = fresh_name();
    write_value(name, tensor, *graph_.add_initializer());
    return name;
  }
  std::string integers(const IntList& list) {
    return constant(Tensor::of_integers(kInt64, {std::ssize(list)}, list));
  }
  std::string number(double value, DType dtype) {
    return constant(Tensor::of_reals(dtype, {}, {value}));
  }
  std::string cast(const std::string& x, DType to) {
    return emit("Cast", {x}, {{"to", int64_t{code_of(to)}}});
  }
  std::string in_result_type() {
    return result().dtype == data_.dtype ? tensor("x") : cast(tensor("x"), result().dtype);
  }
  std::string fresh_name() { return fmt::format("{}_{}", node_.results[0], ++names_); }

  const Form& result() const { return forms_.at(node_.results[0]); }
  bool has(const char* name) const { return node_.attributes.contains(name); }
  Value attribute(const char* name) const {
    return has(name) ? node_.attributes.at(name) : Value();
  }
  IntList list(const char* name) const { return std::get<IntList>(attribute(name)); }
  int64_t dim() const {
    const int64_t given = std::get<int64_t>(attribute("dim"));
    return given < 0 ? given + std::ssize(data_.shape) : given;
  }
  IntList joined(const char* first, const char* second) const {
    IntList both = list(first);
    std::ranges::copy(list(second), std::back_inserter(both));
    return both;
  }
  // Empty for none.
  std::string tensor(const std::string& name) const {
    return node_.tensors.contains(name) ? node_.tensors.at(name) : "";
  }
  Names operands() const {
    Names names;
    for (const Input& input : signature_named(node_.op).inputs) {
      if (input.is_tensor()) names.push_back(tensor(input.name));
    }
    return names;
  }

  const Node& node_;
  const Forms& forms_;
  const Form& data_;
  onnx::GraphProto& graph_;
  int names_ = 0;
};

bool takes_type(const std::string& op, DType dtype) {
  if (moves(op) || op == "cast" || op == "eq" || op == "ne") return !is_float8(dtype);
  if (op == "quantize") return dtype == kFloat32;
  if (op == "dequantize" || op.starts_with("bitwise_")) return true;
  if (dtype == kBool || is_float8(dtype)) return false;
  if (dtype == kUInt8 && (op == "neg" || op == "relu")) return false;
  return size_of(dtype) > 1 || signature_named(op).is_elementwise;
}

// Versions of ONNX disagree on a last window that begins past the input, and on what it counts.
bool has_plain_last_window(const Node& node) {
  const auto is_set = [&](const char* name) {
    return node.attributes.contains(name) && std::get<bool>(node.attributes.at(name));
  };
  if (!is_set("ceil_mode")) return true;
  const auto list = [&](const char* name) { return std::get<IntList>(node.attributes.at(name)); };
  return !is_set("count_include_pad") && std::ranges::max(list("padding")) == 0 &&
         std::ranges::equal(list("stride"), list("kernel"), std::less_equal());
}

}  // namespace

bool has_onnx_form(const Node& node, const Forms& forms) {
  const std::string& op = node.op;
  const Signature& signature = signature_named(op);
  const Form& data = data_form_of(node, forms);
  const Form& result = forms.at(node.results[0]);
  const bool is_named =
      moves(op) ||
      !(op_type_in(kPlainOnnxNames, op) + op_type_in(kAxisOnnxNames, op) +
        op_type_in(kWindowOnnxNames, op) + op_type_in(kReductionOnnxNames, op))
           .empty() ||
      is_among(op, {"ne", "rsqrt", "elu", "silu", "gelu", "clamp", "cast", "linear", "cumsum",
                    "batch_norm", "layer_norm", "index_add", "scatter_add"});
  const auto is_held = [&](const auto& entry) {
    const auto* real = std::get_if<double>(&entry.second);
    return real == nullptr || op == "pad" || static_cast<float>(*real) == *real;
  };
  return is_named && takes_type(op, data.dtype) && !is_float8(result.dtype) &&
         (signature.opset > 1 || takes_type(op, result.dtype)) &&
         (!data.shape.empty() || op == "reshape" ||
          (signature.is_elementwise && !node.attributes.contains("dim"))) &&
         element_count(data.shape) > 0 && element_count(result.shape) > 0 &&
         (op != "flip" || !std::get<IntList>(node.attributes.at("dims")).empty()) &&
         (op != "scatter_add" ||
          forms.at(node.tensors.at("index")).shape == forms.at(node.tensors.at("source")).shape) &&
         std::ranges::all_of(node.attributes, is_held) && has_plain_last_window(node);
}

std::string to_onnx(const Program& program, const Forms& forms) {
  const bool has_bfloat16 =
      std::ranges::any_of(forms, [](const auto& entry) { return entry.second.dtype == kBFloat16; });
  onnx::ModelProto model;
  model.set_ir_version(has_bfloat16 ? 10 : 8);
  model.add_opset_import()->set_version(has_bfloat16 ? 22 : 18);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("opconform");
  for (const std::string& name : program.inputs)
    write_value(name, forms.at(name), *graph.add_input());
  for (const auto& [name, tensor] : program.leaves) {
    if (!program.is_input(name)) write_value(name, tensor, *graph.add_initializer());
  }
  for (const Node& node : program.nodes) NodeWriter(node, forms, graph).write();
  for (const std::string& name : program.outputs)
    write_value(name, forms.at(name), *graph.add_output());
  return model.SerializeAsString();
}

}  // namespace opconform::graph
