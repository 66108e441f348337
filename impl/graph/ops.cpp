#include "impl/graph/ops.hpp"

#include <cstring>

#include "impl/graph/program.hpp"

namespace opconform::impl {
namespace {

using Values = std::map<std::string, View>;

struct AddAttribute {
  LocalCall& call;
  const char* name;
  void operator()(int64_t value) const { call.integer(name, value); }
  void operator()(double value) const { call.real(name, value); }
  void operator()(bool value) const { call.flag(name, value); }
  void operator()(const std::string& value) const { call.string(name, value); }
  void operator()(const Shape& value) const { call.list(name, value); }
};

std::vector<Buffer> run_node(const Backend& backend, const Program::Node& node, size_t position,
                             const Values& values) {
  LocalCall call(node.op);
  for (const auto& [name, value] : node.tensors) call.tensor(name.c_str(), values.at(value));
  for (const auto& [name, value] : node.attributes) {
    std::visit(AddAttribute{call, name.c_str()}, value);
  }
  const std::string place = "node " + std::to_string(position) + " (" + node.op + "): ";
  try {
    std::vector<Buffer> results = call.run(backend);
    require(results.size() == node.results.size(), "the op has another number of results");
    return results;
  } catch (const Refusal& error) {
    throw Refusal(place + error.what());
  } catch (const Unsupported& error) {
    throw Unsupported(place + error.what());
  }
}

void run_graph(const Backend& backend, Call& call) {
  const Program program = read_program(call.string("program"));
  Values values(program.constants.begin(), program.constants.end());
  for (const auto& [name, input] : program.inputs) {
    const View& given = values[name] = call.tensor(name.c_str());
    input.check(name, given.type, given.shape);
  }
  std::vector<Buffer> kept;
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    const Program::Node& node = program.nodes[position];
    auto name = node.results.begin();
    for (const Buffer& result : run_node(backend, node, position, values)) {
      values[*name++] = kept.emplace_back(result);
    }
  }
  for (const std::string& name : program.outputs) {
    const View& value = values.at(name);
    const View out = call.output(value.type, value.shape);
    if (value.size() > 0) std::memcpy(out.data, value.data, value.size() * size_of(value.type));
  }
}

}  // namespace

void add_graph_op(Backend& backend) {
  backend.ops["graph"] = [&backend](Call& call) { run_graph(backend, call); };
}

}  // namespace opconform::impl
