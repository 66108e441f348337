#include "reference/graph/bounds.hpp"

#include <algorithm>

#include "reference/errors.hpp"
#include "reference/graph/rules.hpp"

namespace opconform::graph {
namespace {

// Whether some values of its type would make the call invalid.
bool has_domain(const Input& input, DType dtype) {
  using enum Input::Holds;
  return input.points_into != 0 || (input.holds == kDivisors && !is_real(dtype)) ||
         input.holds == kBitCounts || input.holds == kNumbers || input.holds == kScales ||
         input.holds == kVariances || input.holds == kKeys;
}

}  // namespace

Bounds::Bounds(const Program& program, Contract contract) : contract_(std::move(contract)) {
  for (const auto& [name, tensor] : program.leaves) add_leaf(name, tensor);
  for (const Node& node : program.nodes) add(node);
}

void Bounds::add_leaf(const std::string& name, const Tensor& tensor) {
  values_.insert_or_assign(name, Bounded::leaf(tensor, contract_));
}

void Bounds::add(const Node& node) {
  const Signature& signature = signature_named(node.op);
  require_valid(node.results.size() == signature.outputs.size(), "{} has {} results", node.op,
                signature.outputs.size());
  Application at{node, {}, contract_};
  for (const Input& input : signature.inputs) {
    if (!node.tensors.contains(input.name)) continue;
    const Bounded& operand = (*this)[node.tensors.at(input.name)];
    at.operands[input.name] = &operand;
    require_specified(!has_domain(input, operand.dtype) ||
                          std::ranges::count(doubles(operand.error), HUGE_VAL) == 0,
                      "a value that may be anything is read where not everything is valid");
  }
  validate(signature, at.stored_call(), contract_.index_type());
  std::vector<Bounded> results = bounds_of(at);
  for (size_t i = 0; i < results.size(); ++i) {
    values_.insert_or_assign(node.results[i], std::move(results[i]));
  }
}

const Bounded& Bounds::operator[](const std::string& name) const {
  const auto found = values_.find(name);
  require_valid(found != values_.end(), "nothing gives the value '{}' before it is read", name);
  return found->second;
}

Forms Bounds::forms() const {
  Forms forms;
  for (const auto& [name, value] : values_) forms[name] = {value.dtype, value.shape()};
  return forms;
}

}  // namespace opconform::graph
