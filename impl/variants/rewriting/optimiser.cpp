#include "impl/variants/rewriting/optimiser.hpp"

#include <utility>

#include "impl/graph/program.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

template <class To, class From>
To converted(const From& attribute) {
  return std::visit(
      []<class T>(const T& value) -> To {
        if constexpr (std::is_same_v<T, uint64_t>) {
          throw Unsupported("a program holds no unsigned integer");
        } else {
          return value;
        }
      },
      attribute);
}

Value replacement(In node, const Rule& rule) {
  try {
    const Value other = rule(node);
    return other && (same_form(other, node) || node->readers == 0) ? other : node;
  } catch (const Refusal&) {
    return node;
  }
}

Value rewritten(Value node, const std::vector<Rule>& rules) {
  const int64_t readers = node->readers;
  const bool is_output = node->is_output;
  for (const Rule& rule : rules) {
    if (node->operands.empty()) break;
    node = replacement(node, rule);
    node->readers = std::max(node->readers, readers);
    node->is_output |= is_output;
  }
  return node;
}

class Writer {
 public:
  Request write(const Outputs& outputs) {
    for (In output : outputs) program_.outputs.push_back(name_for(output));
    return call_.set("program", write_program(program_));
  }

 private:
  std::string name_for(In value) {
    std::string& name = names_[value.operator->()];
    if (!name.empty()) return name;
    if (!value->operands.empty()) return name = add_node(value);
    if (value.is_constant()) {
      name = "c" + std::to_string(program_.constants.size());
      const Buffer elements(value.type(), value.shape());
      value->array.copy_to(elements.data);
      program_.constants.emplace(name, elements);
    } else {
      name = "x" + std::to_string(program_.inputs.size());
      program_.inputs[name] = {value.type(), value.shape()};
      call_.set(name.c_str(), value->array);
    }
    return name;
  }

  std::string add_node(In value) {
    Program::Node node{value.call().op};
    for (const auto& [name, operand] : value->operands) node.tensors[name] = name_for(operand);
    for (const auto& [name, attribute] : value.call().attributes) {
      node.attributes[name] = converted<Program::Attribute>(attribute);
    }
    node.results = {"t" + std::to_string(program_.nodes.size())};
    return program_.nodes.emplace_back(node).results[0];
  }

  Program program_;
  Request call_{"graph"};
  std::map<const Node*, std::string> names_;
};

}  // namespace

Results run_optimised(const Request& call, const std::vector<Rule>& rules) {
  const Program program = read_program(call.text("program"));
  std::map<std::string, int64_t> readers;
  for (const Program::Node& node : program.nodes) {
    for (const auto& [argument, name] : node.tensors) ++readers[name];
  }
  std::map<std::string, Value> values;
  const auto define = [&](const std::string& name, In value) -> Value& {
    value->readers = readers[name];
    value->is_output = std::ranges::count(program.outputs, name) > 0;
    return values[name] = value;
  };
  for (const auto& [name, form] : program.inputs) {
    const Array& given = call[name.c_str()];
    form.check(name, given.type, given.shape);
    define(name, Value::input(given));
  }
  for (const auto& [name, elements] : program.constants) {
    define(name, Value::constant(Array(elements)));
  }

  Value previous;
  for (const Program::Node& step : program.nodes) {
    Operands operands;
    Attributes attributes;
    for (const auto& [argument, name] : step.tensors) operands[argument] = values.at(name);
    for (const auto& [name, value] : step.attributes)
      attributes[name] = converted<Attribute>(value);
    const Value node(step.op, operands, attributes);
    // No rule knows an op of several results, so the later ones are as good as inputs.
    for (size_t i = 1; i < step.results.size(); ++i) {
      define(step.results[i], Value::input(node->run(plain_kernels()).at(i)));
    }
    node->previous = std::exchange(previous, node);
    Value& result = define(step.results[0], node);
    result = rewritten(node, rules);
  }

  Results results;
  for (const std::string& name : program.outputs) results.push_back(values.at(name)->array);
  return results;
}

Request call_of(const Outputs& outputs) { return Writer().write(outputs); }

Variant& optimises(Variant& variant, const std::vector<Rule>& rules) {
  return variant.around(
      [rules](Request& call, const Variant::Plain&) { return run_optimised(call, rules); });
}

Variant& faulty_rewrite(Set& set, const char* name, const char* description, Value (*rule)(In),
                        Outputs (*witness)()) {
  return optimises(set.fault(name, "graph", description), {rule}).witness([witness](Name) {
    return call_of(witness());
  });
}

}  // namespace opconform::impl::variants::rewriting
