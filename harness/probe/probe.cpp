#include "harness/probe/probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <list>
#include <set>

#include "harness/report/files.hpp"
#include "harness/report/formats/json_file.hpp"
#include "harness/system/text.hpp"
#include "properties/probe/probe.hpp"

namespace opconform {
namespace {

constexpr const char* kNotObservable = "not observable";

std::vector<Setting> settings_of(BackendInfo backend, const Selection& selection) {
  backend.declaration = {};
  std::vector<Setting> settings;
  for (const Check& check : plan_checks(backend, {}, selection, {})) {
    const Setting& setting = check.setting;
    const bool is_new = settings.empty() || settings.back().op != setting.op ||
                        settings.back().dtype != setting.dtype;
    if (is_new && why_unsupported(backend, setting).empty()) settings.push_back(setting);
  }
  if (settings.empty()) throw UserError("the backend has none of the selected ops and types");
  return settings;
}

std::string cell_of(const probe::Finding& finding) {
  if (finding.measure.empty()) return finding.value.empty() ? kNotObservable : finding.value;
  return finding.departs_from_ieee() ? finding.value + ", " + finding.measure : finding.measure;
}

// One op's findings: a row for each key and a column for each type.
class Table {
 public:
  Table(const std::string& op, const std::vector<probe::Finding>& all, const Declaration& declared)
      : op_(op), declared_(declared) {
    for (const probe::Finding& finding : all) {
      if (finding.op != op) continue;
      findings_.push_back(finding);
      dtypes_.insert(finding.dtype);
    }
  }

  void print() const {
    if (findings_.empty()) return;
    std::vector<std::string> heading{"declared"};
    for (const DType dtype : dtypes_) heading.emplace_back(name_of(dtype));
    print_line();
    print_line(op_);
    print_row("", heading);
    for (const ContractKey& key : contract_keys()) {
      if (std::ranges::count(findings_, key.name, &probe::Finding::key) == 0) continue;
      std::vector<std::string> cells{std::string(declared_.contract_for(op_).get(key.name))};
      for (const DType dtype : dtypes_) cells.push_back(cell(key.name, dtype));
      print_row(key.name, cells);
    }
    std::vector<std::string> errors{""};
    for (const probe::Finding& finding : findings_) {
      if (is_budget_key(finding.key) && finding.value.empty()) errors.push_back(finding.measure);
    }
    if (errors.size() > 1) print_row("largest error", errors);
    for (const probe::Finding& finding : findings_) {
      if (!finding.departs_from_ieee() && !is_undeclared(finding)) continue;
      print_line(fmt::format("  {} {} {}: {}{}", is_undeclared(finding) ? "!" : "-",
                             name_of(finding.dtype), finding.key, finding.evidence,
                             finding.is_needed ? "" : "; this calls for no key of its own"));
    }
  }

 private:
  static void print_row(std::string_view label, const std::vector<std::string>& cells) {
    std::string line = fmt::format("  {:<17}", label);
    for (const std::string& cell : cells) line += fmt::format(" {:<17}", cell);
    print_line(line.erase(line.find_last_not_of(' ') + 1));
  }

  bool is_undeclared(const probe::Finding& finding) const {
    const std::string_view declared = declared_.contract_for(op_, finding.dtype).get(finding.key);
    if (finding.value.empty() || !finding.is_needed) return false;
    return contract_key_named(finding.key).weakens ? !admits(finding.key, declared, finding.value)
                                                   : !admits(finding.key, finding.value, declared);
  }

  // A later finding overrules an earlier one.
  std::string cell(std::string_view key, DType dtype) const {
    std::string text;
    for (const probe::Finding& finding : findings_) {
      if (finding.key != key || finding.dtype != dtype) continue;
      text = cell_of(finding) + (is_undeclared(finding) ? "!" : "");
    }
    return text;
  }

  std::string op_;
  const Declaration& declared_;
  std::vector<probe::Finding> findings_;
  std::set<DType> dtypes_;
};

void print_result(const probe::Result& result, const BackendInfo& backend, int opset) {
  print_line("Found by experiment; ! marks what the declared contract does not admit.");
  for (const Op& op : all_ops()) {
    Table(op.name, result.findings, backend.declaration).print();
  }
  const std::string json = result.contract.to_json();
  std::string python = boost::replace_all_copy(json, ":true", ":True");
  boost::replace_all(python, ":false", ":False");
  print_line();
  print_line("The strictest contract that fits:");
  print_line("  " + json);
  if (python != json) {
    print_line("The same in Python:");
    print_line("  contract = " + python);
  }
  print_line("To hold the backend to it whatever it declares, a gate file needs these lines:");
  print_line("  profile = \"ieee\"");
  if (opset > 1) print_line(fmt::format("  opset = {}", opset));
  for (const std::string& line : result.contract.to_toml()) print_line("  " + line);
  if (result.unexplained.empty()) return;
  print_line();
  print_line(fmt::format("No contract explains the failure of {}; `opconform run` shows why:",
                         counted(std::ssize(result.unexplained), "check")));
  for (const std::string& line : wrapped(result.unexplained, "  ")) print_line(line);
}

std::string to_json(const probe::Result& result, const BackendInfo& backend) {
  Json findings = Json::array();
  for (const probe::Finding& finding : result.findings) {
    findings.push_back(
        {{"op", finding.op},
         {"dtype", name_of(finding.dtype)},
         {"key", finding.key},
         {"found", finding.value.empty() ? Json() : Json(finding.value)},
         {"declared", backend.declaration.contract_for(finding.op, finding.dtype).get(finding.key)},
         {"needed", finding.is_needed},
         {"evidence", finding.evidence}});
  }
  return json_text({{"format", 1},
                    {"backend", backend.name},
                    {"version", backend.version},
                    {"contract", Json::parse(result.contract.to_json())},
                    {"findings", findings},
                    {"unexplained", result.unexplained}});
}

}  // namespace

int run_probe(const Request& request) {
  std::list<Worker> workers;
  const BackendInfo backend = workers.emplace_back(request.backend()).info();
  const Selection selection = request.selection(backend);
  const std::vector<Setting> settings = settings_of(backend, selection);
  std::set<const Op*> ops;
  for (const Setting& setting : settings) ops.insert(setting.op);
  std::vector<Backend*> copies{&workers.front()};
  try {
    while (copies.size() < std::min<size_t>(request.jobs, ops.size())) {
      copies.push_back(&workers.emplace_back(request.backend()));
    }
  } catch (const LoadError& error) {
    // A device may admit one process only.
    print_error(
        fmt::format("going on with fewer workers, as one more did not start: {}", error.what()));
  }
  print_line(fmt::format("Probing {} {}, then running the gate under what is found.", backend.name,
                         backend.version));
  const probe::Result result = probe::probe_backend(
      copies, settings, {Profile{}.imposed_on(backend.declaration), request.search().max_shapes});
  print_result(result, backend, selection.opset);
  if (!request.reports.json.empty()) write_output(request.reports.json, to_json(result, backend));
  return result.unexplained.empty() ? kConforms : kDoesNotConform;
}

}  // namespace opconform
