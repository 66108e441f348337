#include "properties/search/shape_budget.hpp"

#include <fmt/core.h>

#include <boost/crc.hpp>

namespace opconform {
namespace {

struct SignatureText {
  std::string operator()(None) const { return "none"; }
  std::string operator()(uint64_t) const { return "seed"; }
  std::string operator()(const IntList& list) const { return to_string(list); }
  std::string operator()(const Tensor& tensor) const {
    return fmt::format("{}{}{}", name_of(tensor.dtype()), to_string(tensor.shape()),
                       tensor.layout() ? to_string(tensor.layout()->strides) : "");
  }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

}  // namespace

// CRC-40/GSM, which is the same on every machine and fits a number of JSON.
uint64_t signature_of(const Call& call) {
  std::string text = call.op;
  for (const Argument& argument : call.args) {
    text += " " + std::visit(SignatureText{}, argument.value);
  }
  return boost::crc<40, 0x0004820009, 0, 0, false, false>(text.data(), text.size());
}

Signatures signatures_of(const Case& test) {
  Signatures signatures;
  for (const std::vector<Call>* calls : {&test.prelude, &test.calls}) {
    for (const Call& call : *calls) signatures.insert(signature_of(call));
  }
  return signatures;
}

bool ShapeBudget::fits(const Case& test) const {
  if (cap_ == 0) return true;
  Signatures all = signatures_of(test);
  all.insert(spent_.begin(), spent_.end());
  return all.size() <= cap_;
}

bool ShapeBudget::spend(const Case& test) {
  if (!fits(test)) return false;
  spent_.merge(signatures_of(test));
  return true;
}

}  // namespace opconform
