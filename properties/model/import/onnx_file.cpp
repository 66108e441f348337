#include "properties/model/import/onnx_file.hpp"

#include <algorithm>
#include <utility>

#include "properties/onnx/protos.hpp"
#include "reference/errors.hpp"

namespace opconform::model {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;
using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

// These fields are newer than the library that we build with.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

Names newer_field(const auto& message, int number) {
  Names entries;
  for (int i = 0; i < message.unknown_fields().field_count(); ++i) {
    const auto& field = message.unknown_fields().field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      entries.push_back(field.length_delimited());
    }
  }
  return entries;
}

std::string overload_of(const auto& message, int number) {
  const Names entries = newer_field(message, number);
  return entries.empty() ? "" : entries.back();
}

std::string name_of(const onnx::NodeProto& node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

void add_inner_nodes(const onnx::NodeProto& outer, Operation& operation) {
  for (const AttributeProto& attribute : outer.attribute()) {
    for (const onnx::NodeProto& node : attribute.g().node()) {
      operation.inner.emplace_back(name_of(node), node.op_type());
      add_inner_nodes(node, operation);
    }
  }
}

// ONNX asks for this order, but runtimes take any, and some tools count on that.
void sort_by_dependence(std::vector<Operation>& operations) {
  std::map<std::string, std::vector<size_t>> readers;
  std::vector<size_t> waiting(operations.size());
  for (const Operation& operation : operations) {
    for (const std::string& name : operation.outputs) readers[name];
  }
  readers.erase("");
  std::set<size_t> ready;
  for (size_t place = 0; place < operations.size(); ++place) {
    for (const std::string& name : operations[place].inputs) {
      if (!readers.contains(name)) continue;
      readers[name].push_back(place);
      ++waiting[place];
    }
    if (waiting[place] == 0) ready.insert(place);
  }
  std::vector<Operation> sorted;
  while (!ready.empty()) {
    sorted.push_back(std::move(operations[ready.extract(ready.begin()).value()]));
    for (const std::string& name : sorted.back().outputs) {
      for (const size_t reader : std::exchange(readers[name], {})) {
        if (--waiting[reader] == 0) ready.insert(reader);
      }
    }
  }
  require_valid(sorted.size() == operations.size(), "its nodes read each other in a circle");
  operations = std::move(sorted);
}

bool is_ours(int type) { return std::ranges::count(kTypeTable, type, &TypeRow::onnx_code) > 0; }
std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

bool is_readable(const TensorProto& tensor) {
  return is_ours(tensor.data_type()) && tensor.data_location() != TensorProto::EXTERNAL;
}

// None for a kind that no op of ours takes.
Value value_of(const AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::INT:
      return int64_t{proto.i()};
    case AttributeProto::FLOAT:
      return double{proto.f()};
    case AttributeProto::STRING:
      return proto.s();
    case AttributeProto::INTS:
      return IntList(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS:
      return Tensor::of_reals(DType::kFloat32, {proto.floats_size()},
                              {proto.floats().begin(), proto.floats().end()});
    case AttributeProto::TENSOR:
      return is_readable(proto.t()) ? Value(tensor_of(proto.t())) : Value();
    default:
      return None{};
  }
}

std::optional<Declared> declared_by(const onnx::ValueInfoProto& value) {
  const auto& type = value.type().tensor_type();
  if (!is_ours(type.elem_type())) return std::nullopt;
  Declared declared{dtype_of(type.elem_type())};
  if (!type.has_shape()) return declared;
  auto& extents = declared.extents.emplace();
  for (const auto& dim : type.shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      extents.emplace_back(int64_t{dim.dim_value()});
    } else if (dim.dim_param().empty()) {
      extents.emplace_back(fmt::format("{}:{}", value.name(), extents.size()));
    } else {
      extents.emplace_back(dim.dim_param());
    }
  }
  return declared;
}

void add_tensor(const std::string& name, const TensorProto& tensor, double most_known, Body& body) {
  if (!is_ours(tensor.data_type())) return;
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  double size = 1;
  for (const int64_t extent : shape) {
    require_valid(extent >= 0, "the tensor '{}' has a negative extent", name);
    size *= static_cast<double>(extent);
  }
  // Some tools strip the weights, and leave their tensors empty.
  const bool has_data = !tensor.raw_data().empty() || tensor.float_data_size() > 0 ||
                        tensor.int32_data_size() > 0 || tensor.int64_data_size() > 0 ||
                        tensor.double_data_size() > 0 || size == 0;
  if (size <= most_known && has_data && is_readable(tensor)) {
    body.constants[name] = tensor_of(tensor);
  } else {
    body.weights[name] = {dtype_of(tensor.data_type()), shape};
  }
}

Operation operation_of(const onnx::NodeProto& node, const Opsets& opsets) {
  Operation operation{name_of(node),
                      plain_domain(node.domain()),
                      node.op_type(),
                      {node.input().begin(), node.input().end()},
                      {node.output().begin(), node.output().end()}};
  operation.overload = overload_of(node, kNodeOverload);
  add_inner_nodes(node, operation);
  for (const auto& opset : opsets) {
    if (plain_domain(opset.domain()) == operation.domain) operation.opset = opset.version();
  }
  for (const AttributeProto& attribute : node.attribute()) {
    if (!attribute.ref_attr_name().empty()) {
      operation.references[attribute.name()] = {attribute.ref_attr_name(), value_of(attribute)};
    } else if (Value value = value_of(attribute); value != Value{}) {
      operation.attributes[attribute.name()] = std::move(value);
    } else {
      operation.has_unread_attribute = true;
    }
  }
  return operation;
}

void add_nodes(const auto& nodes, const Opsets& opsets, double most_known, Body& body) {
  for (const onnx::NodeProto& node : nodes) {
    if (node.op_type() == "Constant" && node.output_size() == 1 && node.attribute_size() == 1 &&
        node.attribute(0).has_t()) {
      add_tensor(node.output(0), node.attribute(0).t(), most_known, body);
    } else {
      body.operations.push_back(operation_of(node, opsets));
    }
  }
  sort_by_dependence(body.operations);
}

Body body_of(const onnx::GraphProto& graph, const Opsets& opsets) {
  Body body;
  std::set<std::string> initialized;
  for (const TensorProto& tensor : graph.initializer()) {
    add_tensor(tensor.name(), tensor, kMostKnownElements, body);
    initialized.insert(tensor.name());
  }
  for (const auto& input : graph.input()) {
    if (!initialized.contains(input.name())) body.inputs.push_back(input.name());
  }
  for (const auto& output : graph.output()) body.outputs.push_back(output.name());
  for (const auto* values : {&graph.input(), &graph.value_info(), &graph.output()}) {
    for (const auto& value : *values) {
      if (auto declared = declared_by(value)) body.declared.emplace(value.name(), *declared);
    }
  }
  add_nodes(graph.node(), opsets, kMostKnownElements, body);
  return body;
}

OnnxFunction function_from(const onnx::FunctionProto& proto, const Opsets& models) {
  OnnxFunction function{plain_domain(proto.domain()), proto.name(),
                        overload_of(proto, kFunctionOverload)};
  for (const std::string& name : proto.attribute()) function.attributes.push_back({name});
  for (const std::string& bytes : newer_field(proto, kFunctionDefaults)) {
    if (AttributeProto attribute; attribute.ParseFromString(bytes)) {
      function.attributes.push_back({attribute.name(), value_of(attribute)});
    }
  }
  function.body.inputs.assign(proto.input().begin(), proto.input().end());
  function.body.outputs.assign(proto.output().begin(), proto.output().end());
  add_nodes(proto.node(), proto.opset_import().empty() ? models : proto.opset_import(),
            kMaxElements, function.body);
  return function;
}

}  // namespace

const OnnxFunction* OnnxFile::function_of(const Operation& operation) const {
  const auto found = std::ranges::find_if(functions, [&](const OnnxFunction& function) {
    return function.name == operation.op_type && function.domain == operation.domain &&
           function.overload == operation.overload;
  });
  return found == functions.end() ? nullptr : &*found;
}

OnnxFile parse_onnx_file(const std::string& bytes) {
  onnx::ModelProto model;
  const google::protobuf::LogSilencer silence;
  if (bytes.empty()) throw UserError("the file is empty");
  const bool is_whole = model.ParseFromString(bytes);
  if (model.ir_version() <= 0) throw UserError("the file is no ONNX model");
  if (!is_whole) throw UserError("the file is cut short, or is no ONNX model");
  // A file that is cut between two fields still parses, and the op sets come after the graph.
  if (model.opset_import().empty()) {
    throw UserError("the model names no op set, so it is cut short or is no ONNX model");
  }
  try {
    OnnxFile file{body_of(model.graph(), model.opset_import())};
    for (const auto& function : model.functions()) {
      file.functions.push_back(function_from(function, model.opset_import()));
    }
    return file;
  } catch (const InvalidInput& error) {
    throw UserError(error.what());
  }
}

}  // namespace opconform::model
