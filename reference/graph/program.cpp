#include "reference/graph/program.hpp"

#include <algorithm>

#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::graph {
namespace {

std::vector<Form> result_forms(const Signature& signature, const Call& call) {
  if (signature.opset == 1) {
    const reduction::Reduction reduction = reduction::reduction_of(call, DType::kInt64);
    return {{reduction.result, reduction.shape}};
  }
  Evaluator outline = Evaluator::outline();
  std::vector<Form> forms;
  for (const Enclosure& result : signature.formula(outline, call, DType::kInt64)) {
    forms.push_back({result.dtype(), result.shape()});
  }
  return forms;
}

}  // namespace

bool Node::reads(const std::string& value) const {
  return std::ranges::any_of(tensors, [&](const auto& entry) { return entry.second == value; });
}

const Signature& signature_named(const std::string& op) {
  static const std::map<std::string, Signature> signatures = [] {
    std::map<std::string, Signature> all;
    for (const Signature& signature : ops::signatures()) all.emplace(signature.name, signature);
    for (const std::string& name : reduction::op_names()) {
      all.emplace(name, reduction::signature_of(name));
    }
    // The shape of its result depends on its values.
    all.erase("nonzero");
    return all;
  }();
  const auto found = signatures.find(op);
  require_valid(found != signatures.end(), "a graph cannot hold the op '{}'", op);
  return found->second;
}

Node node_of(const std::string& op, const Names& tensors, Attributes attributes) {
  std::erase_if(attributes, [](const auto& entry) { return entry.second == Value{}; });
  Node node{op, {}, std::move(attributes)};
  auto next = tensors.begin();
  for (const Input& input : signature_named(op).inputs) {
    if (!input.is_tensor() || next == tensors.end()) continue;
    if (const std::string& name = *next++; !name.empty()) node.tensors[input.name] = name;
  }
  return node;
}

Call call_of(const Node& node,
             const std::function<Tensor(const Input&, const std::string&)>& read) {
  Call call{node.op};
  for (const Input& input : signature_named(node.op).inputs) {
    Value& value = call.args.emplace_back(Argument{input.name}).value;
    if (input.is_tensor() && node.tensors.contains(input.name)) {
      value = read(input, node.tensors.at(input.name));
    } else if (!input.is_tensor() && node.attributes.contains(input.name)) {
      value = node.attributes.at(input.name);
    }
    require_valid(input.optional || value != Value{}, "{} lacks {}", node.op, input.name);
  }
  return call;
}

Call blank_call_of(const Node& node, const Forms& forms) {
  return call_of(node, [&](const Input& input, const std::string& name) {
    using enum Input::Holds;
    require_valid(forms.contains(name), "{} reads '{}', which nothing gives", node.op, name);
    const Form& form = forms.at(name);
    if (input.holds != kDivisors && input.holds != kScales && input.holds != kKeys) {
      return Tensor(form.dtype, form.shape);
    }
    return broadcast_to(Tensor::of_reals(form.dtype, {}, {1}), form.shape);
  });
}

std::vector<Form> result_forms(const Node& node, const Forms& forms) {
  const Signature& signature = signature_named(node.op);
  const Call call = blank_call_of(node, forms);
  validate(signature, call, DType::kInt64);
  return result_forms(signature, call);
}

Forms forms_of(const Program& program) {
  Forms forms;
  for (const auto& [name, tensor] : program.leaves) forms[name] = {tensor.dtype(), tensor.shape()};
  for (const Node& node : program.nodes) {
    const std::vector<Form> results = result_forms(node, forms);
    for (size_t i = 0; i < results.size(); ++i) forms[node.results.at(i)] = results[i];
  }
  return forms;
}

bool is_among(const std::string& op, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, op) > 0;
}

const Input& data_input_of(const std::string& op) {
  return *std::ranges::find(signature_named(op).inputs, Parameter::Kind::kData, &Input::kind);
}

const Form& data_form_of(const Node& node, const Forms& forms) {
  return forms.at(node.tensors.at(data_input_of(node.op).name));
}

bool moves(const std::string& op) {
  return is_among(op, {"permute", "reshape", "slice", "flip", "pad", "concat", "gather",
                       "index_select", "where"});
}

Program pruned(Program program) {
  std::set<std::string> needed(program.outputs.begin(), program.outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (auto node = program.nodes.rbegin(); node != program.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->results, is_needed)) continue;
    for (const auto& [parameter, value] : node->tensors) needed.insert(value);
  }
  std::erase_if(program.nodes,
                [&](const Node& node) { return std::ranges::none_of(node.results, is_needed); });
  std::erase_if(program.leaves, [&](const auto& leaf) { return !is_needed(leaf.first); });
  std::erase_if(program.inputs, std::not_fn(is_needed));
  return program;
}

Program renamed(const Program& program) {
  Program result;
  std::map<std::string, std::string> names;
  std::map<char, int> counts;
  const auto name_of = [&](const std::string& old) {
    if (names.contains(old)) return names[old];
    const bool is_leaf = program.leaves.contains(old);
    const char letter = !is_leaf ? 't' : program.is_input(old) ? 'x' : 'c';
    const std::string name = fmt::format("{}{}", letter, counts[letter]++);
    if (is_leaf) result.leaves[name] = program.leaves.at(old);
    return names[old] = name;
  };
  for (const std::string& input : program.inputs) result.inputs.push_back(name_of(input));
  for (Node node : program.nodes) {
    for (auto& [parameter, value] : node.tensors) value = name_of(value);
    for (std::string& value : node.results) value = name_of(value);
    result.nodes.push_back(std::move(node));
  }
  for (const std::string& output : program.outputs) result.outputs.push_back(name_of(output));
  return result;
}

}  // namespace opconform::graph
