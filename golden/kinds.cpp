#include "golden/kinds.hpp"

#include <algorithm>
#include <cmath>

#include "properties/judge/judge.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

bool any_tensor(const Call& call, bool (*holds)(const Tensor&)) {
  return std::ranges::any_of(call.args, [&](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    return tensor != nullptr && holds(*tensor);
  });
}

bool has_nan(const Tensor& tensor) {
  return std::ranges::any_of(tensor.reals(), [](double value) { return std::isnan(value); });
}

}  // namespace

CaseFile read_golden(const std::filesystem::path& path) {
  CaseFile golden = read_case_file(path);
  const Case& test = golden.test;
  const Op& op = op_named(test.calls[0].op);
  const std::string kind = kind_of(golden);
  const auto names_it = [&](DType dtype) {
    return golden.check == fmt::format("{}/{}/{}", op.name, name_of(dtype), kind);
  };
  if (!std::ranges::any_of(op.dtypes, names_it) ||
      !(kind == "golden" || kind.starts_with("golden_"))) {
    throw UserError(fmt::format(R"({0}: "check" must be {1}/DTYPE/golden or {1}/DTYPE/golden_KIND)",
                                path.string(), op.name));
  }
  if (std::ranges::count(test.calls, op.name, &Call::op) != std::ssize(test.calls) ||
      !test.law.empty() || !test.prelude.empty()) {
    throw UserError(path.string() + ": a golden holds calls of one op, with no law or prelude");
  }
  return golden;
}

std::string kind_of(const CaseFile& golden) {
  return golden.check.substr(golden.check.rfind('/') + 1);
}

std::string purpose_of(const std::string& kind) {
  const size_t underscore = kind.find('_');
  if (underscore == std::string::npos) return "Stored cases, published and generated.";
  return fmt::format("Stored cases of one sort: {}.", kind.substr(underscore + 1));
}

bool is_strided(const Call& call) {
  return any_tensor(call, [](const Tensor& tensor) { return tensor.layout().has_value(); });
}

bool must_be_refused(const Call& call, const Contract& contract) {
  const Op& op = op_named(call.op);
  return why_invalid(call, contract) && op.required_refusal &&
         !op.required_refusal(call, contract).empty();
}

std::string required_kind(const Call& call) {
  if (must_be_refused(call, {})) return "golden_refusal";
  if (why_invalid(call, {})) return "golden_invalid";
  if (is_strided(call)) return "golden_strided";
  if (any_tensor(call, [](const Tensor& tensor) { return tensor.size() == 0; })) {
    return "golden_empty";
  }
  return any_tensor(call, has_nan) ? "golden_special" : "";
}

}  // namespace opconform
