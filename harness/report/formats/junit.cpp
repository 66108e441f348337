#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "harness/report/files.hpp"
#include "harness/report/notices.hpp"
#include "harness/report/waivers.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

void set(pugi::xml_node node, const char* attribute, const std::string& value) {
  node.append_attribute(attribute) = printable(value).c_str();
}

void add_properties(pugi::xml_node parent,
                    const std::vector<std::pair<std::string, std::string>>& properties) {
  pugi::xml_node list = parent.append_child("properties");
  for (const auto& [name, value] : properties) {
    pugi::xml_node property = list.append_child("property");
    set(property, "name", name);
    set(property, "value", value);
  }
}

void add_text(pugi::xml_node node, std::vector<std::string> lines) {
  std::ranges::transform(lines, lines.begin(), printable);
  if (!lines.empty()) node.text() = listed(lines, "\n").c_str();
}

pugi::xml_node add_test(pugi::xml_node suite, const std::string& group, const std::string& name) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "classname", group);
  set(test, "name", name);
  return test;
}

std::vector<std::string> figures_of(const CheckRecord& check) {
  std::vector lines{fmt::format("{}; worst error {:.3g} of its bound", counted(check.cases, "case"),
                                check.worst_share),
                    "reached: " + reached_text(check)};
  if (!check.errors.by_binade.empty()) {
    lines.push_back("largest error, in units of the last place: " +
                    largest_error_text(check.errors));
  }
  return lines;
}

void add_check(pugi::xml_node suite, const CheckRecord& check) {
  pugi::xml_node test = add_test(suite, check.op + "." + check.dtype, check.name);
  set(test, "time", fmt::format("{:.3f}", check.seconds));
  if (check.status != Status::kPass) {
    pugi::xml_node result = test.append_child(check.blocks() ? "failure" : "skipped");
    const bool waived = check.status == Status::kWaived;
    set(result, "message", waived ? "waived: " + check.waiver : heading_of(check));
    if (check.blocks()) set(result, "type", name_of(check.status));
    std::vector<std::string> lines = details_of(check);
    for (const CheckRecord& further : check.further) {
      lines.push_back("and " + heading_of(further));
      std::ranges::move(details_of(further), std::back_inserter(lines));
    }
    add_text(result, lines);
  }
  if (check.cases > 0) add_text(test.append_child("system-out"), figures_of(check));
}

// What fails the gate without failing a check is a test too, or a CI page would show green.
void add_gate_problems(pugi::xml_node suite, const Report& report) {
  const auto add = [&](const char* element, const char* name, std::vector<std::string> lines) {
    if (lines.empty()) return;
    pugi::xml_node result = add_test(suite, "gate", name).append_child(element);
    set(result, "message", lines.front());
    add_text(result, std::move(lines));
  };
  add("failure", "waivers", waiver_problems(report));
  add("error", "errors", report.errors);
  if (!report.stopped.empty()) add("error", "incomplete", {verdict_line(report)});
  if (exit_status(report) != kConforms && !suite.select_node("*/failure | */error")) {
    add("failure", "verdict", {verdict_line(report)});
  }
}

void add_totals(pugi::xml_node node, pugi::xml_node suite) {
  for (const auto& [attribute, path] : {std::pair{"tests", "testcase"},
                                        {"failures", "testcase/failure"},
                                        {"errors", "testcase/error"},
                                        {"skipped", "testcase/skipped"}}) {
    node.append_attribute(attribute) = suite.select_nodes(path).size();
  }
}

}  // namespace

std::string to_junit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  pugi::xml_node suite = root.append_child("testsuite");
  set(suite, "name", "opconform: " + title_of(report));
  std::vector<std::pair<std::string, std::string>> properties{
      {"opconform", report.version},
      {"backend", report.backend_name},
      {"backend_version", report.backend_version},
      {"seed", std::to_string(report.seed)},
      {"effort", report.effort},
      {"profile", report.profile},
      {"contract", report.contract},
      {"verdict", verdict_line(report)}};
  for (const auto& [departure, ops] : report.departures) {
    properties.emplace_back("departure " + departure, listed(ops));
  }
  for (const Notice& notice : notices_of(report)) {
    properties.emplace_back("notice " + notice.kind, notice.text);
  }
  add_properties(suite, properties);
  for (const CheckRecord& check : report.checks) add_check(suite, check);
  add_gate_problems(suite, report);
  add_totals(root, suite);
  add_totals(suite, suite);
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace opconform
