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

// A cast to an integer is undefined for NaN and past the type's range, and may be refused.
bool may_not_convert(const Node& node, const Input& input, const Bounded& operand) {
  if (input.holds != Input::Holds::kConvertible || !is_real(operand.dtype)) return false;
  const DType to = dtype_named(std::get<std::string>(node.attributes.at("dtype")));
  if (is_real(to) || to == DType::kBool) return false;
  const Tensor radii = operand.radii();
  for (int64_t i = 0; i < radii.size(); ++i) {
    const Wide centre = doubles(operand.centre)[i];
    const Wide radius = doubles(radii)[i];
    if (!converts_to(to, centre - radius) || !converts_to(to, centre + radius)) return true;
  }
  return false;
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
  require_specified(!may_not_convert(node, signature.inputs[0], at.data()),
                    "a value may not fit the integer type");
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
