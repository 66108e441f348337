#include "properties/model/import/values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "properties/explain/describe.hpp"

namespace opconform::model {
namespace {

// The reference computes reals in multiprecision, and shapes need only a few.
constexpr int64_t kMostFoldedReals = 64;

}  // namespace

std::string key_of(const graph::Node& node, const Forms& forms) {
  std::string key = node.op;
  for (const auto& [parameter, name] : node.tensors) {
    const Form& form = forms.at(name);
    key += fmt::format(" {} {}{}", parameter, name_of(form.dtype), to_string(form.shape));
  }
  for (const auto& [name, value] : node.attributes) key += " " + name + "=" + value_text(value);
  return key;
}

std::string Values::input(Form form) {
  std::string name = fmt::format("v{}", forms.size());
  forms[name] = std::move(form);
  return name;
}

std::string Values::weight(Form form) { return *fixed_.insert(input(std::move(form))).first; }

std::string Values::constant(Tensor tensor) {
  std::string name = weight({tensor.dtype(), tensor.shape()});
  known[name] = std::move(tensor);
  return name;
}

Names Values::add(graph::Node node) {
  const std::string key = key_of(node, forms);
  if (!results_by_key_.contains(key)) results_by_key_[key] = graph::result_forms(node, forms);
  const bool is_weight = std::ranges::all_of(
      node.tensors, [&](const auto& operand) { return is_fixed(operand.second); });
  for (const Form& form : results_by_key_[key]) {
    node.results.push_back(is_weight ? weight(form) : input(form));
  }
  if (!fold(node) || is_real(forms[node.results[0]].dtype)) nodes.push_back(node);
  return node.results;
}

bool Values::fold(const graph::Node& node) {
  int64_t size = element_count(forms[node.results[0]].shape);
  bool computes_reals = false;
  for (const auto& [parameter, name] : node.tensors) {
    if (!known.contains(name)) return false;
    size = std::max(size, known[name].size());
    computes_reals = computes_reals || (is_real(known[name].dtype()) && !graph::moves(node.op));
  }
  if (size > (computes_reals ? kMostFoldedReals : kMostKnownElements)) return false;
  const Signature& signature = graph::signature_named(node.op);
  const Call call =
      graph::call_of(node, [&](const Input&, const std::string& name) { return known[name]; });
  validate(signature, call, DType::kInt64);
  std::vector<Tensor> results = evaluate(signature.formula, call, DType::kInt64);
  for (size_t i = 0; i < results.size(); ++i) known[node.results[i]] = std::move(results[i]);
  return true;
}

}  // namespace opconform::model
