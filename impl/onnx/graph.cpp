#include "impl/onnx/graph.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>

namespace opconform::impl {
namespace {

using onnx::TensorProto;

const std::map<int64_t, Type> kTypes{
    {TensorProto::FLOAT16, Type::kFloat16}, {TensorProto::BFLOAT16, Type::kBFloat16},
    {TensorProto::FLOAT, Type::kFloat32},   {TensorProto::DOUBLE, Type::kFloat64},
    {TensorProto::BOOL, Type::kBool},       {TensorProto::UINT8, Type::kUInt8},
    {TensorProto::INT32, Type::kInt32},     {TensorProto::INT64, Type::kInt64},
    {TensorProto::INT8, Type::kInt8}};

const std::map<std::string, std::string> kReductionKernels{{"ReduceMin", "reduce_min"},
                                                           {"ReduceMax", "reduce_max"},
                                                           {"ReduceMean", "reduce_mean"},
                                                           {"ReduceSum", "reduce_sum"}};

Type type_of_code(int64_t code) {
  if (!kTypes.contains(code)) throw Refusal("unknown ONNX element type " + std::to_string(code));
  return kTypes.at(code);
}

const std::string& onnx_name_of(Type type) {
  const auto row = std::ranges::find(kTypes, type, [](const auto& entry) { return entry.second; });
  return TensorProto::DataType_Name(static_cast<TensorProto::DataType>(row->first));
}

// A typed field holds narrow elements in the low bytes of wider ones.
template <class Field>
std::string packed(const Field& field, Type type) {
  std::string bytes;
  for (const auto& element : field) {
    bytes.append(reinterpret_cast<const char*>(&element), size_of(type));
  }
  return bytes;
}

Buffer buffer_of(const TensorProto& tensor) {
  const Type type = type_of_code(tensor.data_type());
  const std::string bytes = tensor.has_raw_data()    ? tensor.raw_data()
                            : type == Type::kFloat32 ? packed(tensor.float_data(), type)
                            : type == Type::kFloat64 ? packed(tensor.double_data(), type)
                            : type == Type::kInt64   ? packed(tensor.int64_data(), type)
                                                     : packed(tensor.int32_data(), type);
  auto expected = static_cast<double>(size_of(type));
  double span = 1;
  for (const int64_t extent : tensor.dims()) {
    expected *= static_cast<double>(extent);
    span *= static_cast<double>(std::max<int64_t>(extent, 1));
    require(extent >= 0 && span <= 0x1p31, "an initializer's shape is negative or too large");
  }
  if (expected != static_cast<double>(bytes.size())) {
    throw Refusal("the data of initializer '" + tensor.name() + "' does not fit its shape");
  }
  Buffer buffer(type, {tensor.dims().begin(), tensor.dims().end()});
  std::memcpy(buffer.data, bytes.data(), bytes.size());
  return buffer;
}

[[noreturn]] void refuse_attribute(const onnx::NodeProto& node, const std::string& name) {
  throw Refusal(node.op_type() + ": unsupported attribute '" + name + "'");
}

Shape reduced_shape(const Shape& shape, const ReduceStep& reduce) {
  const int64_t rank = std::ssize(shape);
  for (const int64_t axis : reduce.axes) {
    require(axis >= -rank && axis < rank, "a reduction's axis is out of range");
  }
  Shape result;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool reduced = reduce.axes.empty() || std::ranges::count(reduce.axes, axis) > 0 ||
                         std::ranges::count(reduce.axes, axis - rank) > 0;
    if (!reduced || reduce.keepdims) result.push_back(reduced ? 1 : shape[axis]);
  }
  return result;
}

class Lowering {
 public:
  explicit Lowering(OnnxDialect dialect) : popart_(dialect == OnnxDialect::kPopart) {}

  Graph lower(const onnx::GraphProto& proto, std::span<const View> inputs) {
    for (const TensorProto& tensor : proto.initializer()) {
      give(tensor.name(), graph_.initializers.emplace_back(buffer_of(tensor)));
    }
    bind_inputs(proto, inputs);
    for (const onnx::NodeProto& node : proto.node()) {
      const Step& step = graph_.steps.emplace_back(lower_node(node));
      define(step.output, {nullptr, step.type, step.shape});
    }
    for (const onnx::ValueInfoProto& output : proto.output()) {
      form_of(output.name());
      graph_.outputs.push_back(output.name());
    }
    return std::move(graph_);
  }

 private:
  void define(const std::string& name, const View& form) {
    if (!forms_.emplace(name, form).second) throw Refusal("'" + name + "' is defined twice");
  }

  void give(const std::string& name, const View& value) {
    define(name, value);
    graph_.given[name] = value;
  }

  const View& form_of(const std::string& name) const {
    if (!forms_.contains(name)) throw Refusal("'" + name + "' is read before it is defined");
    return forms_.at(name);
  }

  void bind_inputs(const onnx::GraphProto& proto, std::span<const View> inputs) {
    auto next = inputs.begin();
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (graph_.given.contains(input.name())) continue;
      if (next == inputs.end()) throw Refusal("no tensor is given for input " + input.name());
      const auto& declared = input.type().tensor_type();
      const auto fits = [](const onnx::TensorShapeProto::Dimension& dimension, int64_t extent) {
        return !dimension.has_dim_value() || dimension.dim_value() == extent;
      };
      if (type_of_code(declared.elem_type()) != next->type ||
          (declared.has_shape() &&
           !std::ranges::equal(declared.shape().dim(), next->shape, fits))) {
        throw Refusal("input " + input.name() + " has another type or shape than the model says");
      }
      give(input.name(), *next++);
    }
    require(next == inputs.end(), "more tensors are given than the model has inputs");
  }

  Step lower_node(const onnx::NodeProto& node) const {
    const std::string& op_type = node.op_type();
    const bool random = op_type == "RandomUniform" || op_type == "RandomUniformLike";
    const bool standard = node.domain().empty() || node.domain() == "ai.onnx";
    if (!standard || !(random || kReductionKernels.contains(op_type))) {
      throw Refusal("unsupported node " + (standard ? "" : node.domain() + ".") + op_type);
    }
    const int least = op_type == "RandomUniform" ? 0 : 1;
    if (node.output_size() != 1 || node.input_size() < least ||
        node.input_size() > (random ? least : 2)) {
      throw Refusal(op_type + ": wrong number of inputs or outputs");
    }
    return random ? lower_random(node) : lower_reduction(node);
  }

  Step lower_random(const onnx::NodeProto& node) const {
    const View* like = node.input_size() == 1 ? &form_of(node.input(0)) : nullptr;
    RandomStep random;
    std::optional<Type> dtype;
    std::optional<Shape> shape;
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      const std::string& name = attribute.name();
      if (name == "low") {
        random.low = attribute.f();
      } else if (name == "high") {
        random.high = attribute.f();
      } else if (name == "seed") {
        random.seed = attribute.f();
      } else if (name == "dtype") {
        dtype = type_of_code(attribute.i());
      } else if (name == "shape" && like == nullptr) {
        shape.emplace(attribute.ints().begin(), attribute.ints().end());
      } else {
        refuse_attribute(node, name);
      }
    }
    require(like != nullptr || shape, "RandomUniform: the shape attribute is missing");
    const Type type = dtype.value_or(like != nullptr ? like->type : Type::kFloat32);
    if (popart_) refuse_as_popart(node, random, type, dtype.has_value());
    return {"RandomUniform", node.output(0), type, shape ? *shape : like->shape, random};
  }

  static void refuse_as_popart(const onnx::NodeProto& node, const RandomStep& random, Type type,
                               bool has_dtype) {
    const std::string prefix = "ai.onnx." + node.op_type() + ":1";
    if (random.seed) {
      throw Refusal(prefix +
                    ": Optional seed attribute is not supported. Use session::setRandomSeed "
                    "instead.");
    }
    if (type == Type::kFloat16 || type == Type::kFloat32) return;
    if (!has_dtype)
      throw Refusal(prefix + " : Unsupported data type requested: " + onnx_name_of(type));
    throw Refusal("The data type " + onnx_name_of(type) + " is not supported in Poplar");
  }

  Step lower_reduction(const onnx::NodeProto& node) const {
    const View& input = form_of(node.input(0));
    require(is_real(input.type), "a reduction node's input must be floating-point");
    ReduceStep reduce{kReductionKernels.at(node.op_type()), node.input(0)};
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.name() == "axes") {
        reduce.axes.assign(attribute.ints().begin(), attribute.ints().end());
      } else if (attribute.name() == "keepdims") {
        reduce.keepdims = attribute.i() != 0;
      } else if (attribute.name() != "noop_with_empty_axes" || attribute.i() != 0) {
        refuse_attribute(node, attribute.name());
      }
    }
    if (node.input_size() == 2 && !node.input(1).empty()) {
      const View& axes = form_of(node.input(1));
      require(axes.type == Type::kInt64 && graph_.given.contains(node.input(1)),
              "a reduction's axes must be an int64 initializer");
      reduce.axes = axes.integers();
    }
    return {node.op_type(), node.output(0), input.type, reduced_shape(input.shape, reduce), reduce};
  }

  bool popart_;
  Graph graph_;
  // Every value so far. A step's result has no data yet.
  std::map<std::string, View> forms_;
};

}  // namespace

Graph lower_model(std::span<const std::byte> model, std::span<const View> inputs,
                  OnnxDialect dialect) {
  onnx::ModelProto proto;
  require(proto.ParseFromArray(model.data(), static_cast<int>(model.size())) && proto.has_graph(),
          "the model is not a serialized ONNX ModelProto");
  return Lowering(dialect).lower(proto.graph(), inputs);
}

}  // namespace opconform::impl
