// What a signature leaves to the builder: its free axes, its factors and the types it may ask for.
#include <algorithm>
#include <cctype>

#include "properties/generate/builder/choices/tables.hpp"
#include "reference/errors.hpp"

namespace opconform::builder {

using Role = Input::Role;

std::string free_axes_of(const Signature& signature) {
  std::string letters;
  for (const Input& input : signature.inputs) {
    letters += input.axes;
    if (input.along != 0) letters += input.along;
    if (input.role == Role::kAxis || input.role == Role::kAxes) letters += '#';
    if (input.role == Role::kFactors) letters += input.multiplies_to;
  }
  if (has_rows(signature)) letters += '#';
  if (!signature.multiple.empty()) std::erase(letters, signature.multiple[1]);
  std::ranges::replace(letters, '~', '*');
  const Input* factors = signature.in_role(Role::kFactors);
  std::string axes;
  for (const char letter : letters) {
    const bool is_bound = std::isdigit(letter) != 0 || letter == '?' || letter == '.' ||
                          (factors && factors->axes[0] == letter) ||
                          std::ranges::count(signature.derived, letter, &Derived::axis) > 0;
    if (!is_bound && axes.find(letter) == std::string::npos) axes += letter;
  }
  return axes;
}

bool has_rows(const Signature& signature) {
  const std::string& axes = signature.inputs[0].axes;
  return signature.opset > 1 && (axes == "*" || axes == "~");
}

bool may_be_twins(const Input& one, const Input& other) {
  const auto is_plain = [](const Input& input) {
    return (input.holds == Input::Holds::kAnything || input.holds == Input::Holds::kQuietNans) &&
           (input.along != 0 || input.axes.find('?') == std::string::npos);
  };
  return is_plain(one) && is_plain(other) && one.axes.size() == other.axes.size();
}

std::vector<DType> types_of(const Input& input, const Setting& setting) {
  if (input.kind == Parameter::Kind::kData) return {setting.dtype};
  if (input.kind == Parameter::Kind::kIndex) return {DType::kInt64};
  if (input.types.empty()) return {DType::kUInt8};
  std::vector<DType> types = input.types;
  std::erase_if(types, [&](DType dtype) {
    return is_real(dtype) ? dtype != setting.dtype
                          : dtype != DType::kBool && !setting.backend_has(dtype);
  });
  return types.empty() ? input.types : types;
}

std::vector<const Input*> factors_of(const Signature& signature) {
  std::vector<const Input*> factors;
  for (const Input& input : signature.inputs) {
    if (input.kind == Parameter::Kind::kData && !input.range) factors.push_back(&input);
  }
  return factors;
}

bool can_ask(const Signature& signature, const Setting& setting, std::optional<DType> asked) {
  if (asked && !setting.backend_has(*asked)) return false;
  try {
    if (signature.result_type) {
      signature.result_type(setting.dtype, asked, setting.contract.index_type());
    }
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

std::vector<DType> types_for(const Signature& signature, const Setting& setting, Asked asked) {
  std::vector<DType> types;
  for (const DType dtype : signature.opset > 1 ? all_dtypes() : set1_dtypes()) {
    const Asked sort = dtype == setting.dtype ? Asked::kSame
                       : is_real(dtype)       ? Asked::kReal
                                              : Asked::kInteger;
    if (sort == asked && can_ask(signature, setting, dtype)) types.push_back(dtype);
  }
  return types;
}

}  // namespace opconform::builder
