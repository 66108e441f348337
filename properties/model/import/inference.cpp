#include "properties/model/import/inference.hpp"

#include <onnx/shape_inference/implementation.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "properties/onnx/protos.hpp"

namespace opconform::model {
namespace {

constexpr unsigned kMostSeconds = 5;

// Newer than the library's schemas, and of no effect on a shape.
bool is_dispensable(const std::string& name, const Value& value) {
  return name == "antialias" ||
         (name == "keep_aspect_ratio_policy" && value == Value(std::string("stretch")));
}

onnx::ModelProto model_of(const Operation& operation, const Forms& forms,
                          const std::map<std::string, Tensor>& known) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::IR_VERSION);
  auto& opset = *model.add_opset_import();
  opset.set_domain(operation.domain);
  opset.set_version(operation.opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::NodeProto& node = *graph.add_node();
  node.set_domain(operation.domain);
  node.set_op_type(operation.op_type);
  for (const std::string& name : operation.outputs) node.add_output(name);
  for (const auto& [name, value] : operation.attributes) {
    if (!is_dispensable(name, value)) write_value(name, value, *node.add_attribute());
  }
  for (const std::string& name : operation.inputs) {
    const std::string own = name.empty() ? "" : "input" + std::to_string(node.input_size());
    node.add_input(own);
    if (known.contains(name)) write_value(own, known.at(name), *graph.add_initializer());
    if (!name.empty()) write_value(own, forms.at(name), *graph.add_input());
  }
  return model;
}

// The library trusts a node: it divides by a stride of 0, and reads past a shape of the wrong rank.
// So it runs in a child, and an empty graph stands for any way in which that ends badly.
onnx::GraphProto inferred_apart(onnx::ModelProto model, const onnx::OpSchema& schema) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot infer a shape");
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    alarm(kMostSeconds);
    try {
      schema.Verify(model.graph().node(0));
      onnx::shape_inference::InferShapes(model);
      _exit(model.graph().SerializeToFileDescriptor(ends[1]) ? 0 : 1);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  close(ends[1]);
  onnx::GraphProto graph;
  if (!graph.ParseFromFileDescriptor(ends[0])) graph.Clear();
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return graph;
}

Forms forms_in(const onnx::GraphProto& graph) {
  Forms forms;
  for (const auto& value : graph.value_info()) {
    const auto& type = value.type().tensor_type();
    const auto* row = std::ranges::find(kTypeTable, type.elem_type(), &TypeRow::onnx_code);
    Shape shape;
    for (const auto& dim : type.shape().dim()) {
      if (dim.has_dim_value() && dim.dim_value() >= 0) shape.push_back(dim.dim_value());
    }
    if (row != kTypeTable.end() && type.has_shape() &&
        std::ssize(shape) == type.shape().dim_size()) {
      forms[value.name()] = {row->dtype, shape};
    }
  }
  return forms;
}

}  // namespace

Forms inferred_forms(const Operation& operation, const Forms& forms,
                     const std::map<std::string, Tensor>& known) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(
      operation.op_type, static_cast<int>(operation.opset), operation.domain);
  if (schema == nullptr) return {};
  const onnx::ModelProto model = model_of(operation, forms, known);
  // Layers repeat.
  thread_local std::map<std::string, Forms> seen;
  const auto [entry, is_new] = seen.try_emplace(model.SerializeAsString());
  if (is_new) entry->second = forms_in(inferred_apart(model, *schema));
  return entry->second;
}

}  // namespace opconform::model
