#include "properties/search/shape_budget.hpp"

#include <fmt/core.h>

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

bool ShapeBudget::spend(const Case& test) {
  if (cap_ == 0) return true;
  std::set<std::string> fresh;
  for (const std::vector<Call>* calls : {&test.prelude, &test.calls}) {
    for (const Call& call : *calls) {
      std::string signature = call.op;
      for (const Argument& argument : call.args) {
        signature += " " + std::visit(SignatureText{}, argument.value);
      }
      if (!spent_.contains(signature)) fresh.insert(std::move(signature));
    }
  }
  if (spent_.size() + fresh.size() > cap_) return false;
  spent_.merge(fresh);
  return true;
}

}  // namespace opconform
