#include "golden/store.hpp"

#include <algorithm>
#include <map>

#include "golden/folder.hpp"
#include "golden/kinds.hpp"
#include "properties/judge/judge.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

bool has_types(const Call& call, const Setting& setting) {
  return std::ranges::all_of(op_named(call.op).parameters, [&](const Parameter& parameter) {
    if (!call.has(parameter.name)) return true;
    if (parameter.kind == Parameter::Kind::kData) {
      return setting.backend_has(call.tensor(parameter.name).dtype());
    }
    return parameter.name != "dtype" ||
           setting.backend_has(dtype_named(call.get<std::string>("dtype")));
  });
}

bool applies(const Call& call, const Setting& setting) {
  const Contract& contract = setting.contract;
  if (!has_types(call, setting) || (is_strided(call) && !contract.strided)) return false;
  const Call fitted = fitted_to(call, contract);
  return contract.validates || !why_invalid(fitted, contract) || must_be_refused(fitted, contract);
}

}  // namespace

std::vector<CaseFile> load_goldens(const std::filesystem::path& directory) {
  if (const std::vector<std::string> missing = missing_goldens(directory); !missing.empty()) {
    throw UserError(fmt::format("{} lacks {} of the {} goldens that ship with opconform: {}{}",
                                directory.string(), missing.size(), shipped_goldens().size(),
                                missing.front(), missing.size() > 1 ? " and others" : ""));
  }
  std::vector<CaseFile> goldens;
  for (const std::filesystem::path& path : case_files_in(directory)) {
    goldens.push_back(read_golden(path));
  }
  return goldens;
}

std::vector<Check> golden_checks(const std::vector<CaseFile>& goldens, const Setting& setting) {
  const std::string prefix = fmt::format("{}/{}/", setting.op->name, name_of(setting.dtype));
  std::map<std::string, std::vector<Case>> cases_by_kind;
  for (const CaseFile& golden : goldens) {
    if (!golden.check.starts_with(prefix)) continue;
    // Each call is a case of its own, so that one which does not apply takes no other with it.
    for (const Call& call : golden.test.calls) {
      if (applies(call, setting)) cases_by_kind[kind_of(golden)].push_back({{call}});
    }
  }
  std::vector<Check> checks;
  for (auto& [kind, cases] : cases_by_kind) {
    checks.push_back(check_of_cases(setting, kind, purpose_of(kind), std::move(cases)));
  }
  return checks;
}

}  // namespace opconform
