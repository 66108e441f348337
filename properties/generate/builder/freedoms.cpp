// What a signature leaves to the builder: its free axes, its factors and the types it may ask for.
#include <algorithm>
#include <cctype>

#include "properties/generate/builder/tables.hpp"
#include "reference/errors.hpp"

namespace opconform::builder {

using Role = Input::Role;

std::string free_axes_of(const Signature& signature) {
  std::string letters;
  for (const Input& input : signature.inputs) {
    letters += input.axes;
    if (input.role == Role::kAxis || input.role == Role::kAxes) letters += '#';
    if (input.role == Role::kFactors) letters += input.multiplies_to;
  }
  std::ranges::replace(letters, '~', '*');
  const Input* factors = signature.in_role(Role::kFactors);
  std::string axes;
  for (const char letter : letters) {
    const bool is_bound = std::isdigit(letter) != 0 || (factors && factors->axes[0] == letter) ||
                          std::ranges::count(signature.derived, letter, &Derived::axis) > 0;
    if (!is_bound && axes.find(letter) == std::string::npos) axes += letter;
  }
  return axes;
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
  for (const DType dtype : all_dtypes()) {
    const Asked sort = dtype == setting.dtype ? Asked::kSame
                       : is_real(dtype)       ? Asked::kReal
                                              : Asked::kInteger;
    if (sort == asked && can_ask(signature, setting, dtype)) types.push_back(dtype);
  }
  return types;
}

}  // namespace opconform::builder
