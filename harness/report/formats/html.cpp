#include <fmt/core.h>

#include <algorithm>

#include "harness/report/files.hpp"
#include "harness/report/formats/plots.hpp"
#include "harness/report/notices.hpp"
#include "harness/report/suggested_waiver.hpp"
#include "harness/report/waivers.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 1080px; margin: 24px auto; padding: 0 16px }
h1 { font-size: 20px; padding: 12px 16px; border-radius: 6px; margin: 0 0 12px }
h2 { font-size: 17px; margin: 28px 0 8px }
h3 { font: 600 14px ui-monospace, monospace; margin: 18px 0 4px }
p { margin: 6px 0; overflow-wrap: anywhere }
pre { font-size: 13px; background: #f4f5f7; padding: 10px 12px; margin: 6px 0; border-radius: 6px;
      white-space: pre-wrap; overflow-wrap: anywhere }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px }
th, td { padding: 3px 10px; border: 1px solid #d8dce1; text-align: left; vertical-align: top }
td[class] { white-space: nowrap }
td a { color: inherit }
summary { cursor: pointer }
.pass { background: #dcf3e1 }
.fail, .crash, .timeout { background: #fbdcdc; font-weight: 600 }
.waived, .unknown { background: #fcf0c8 }
.unsupported, .inconclusive { background: #e8eaee }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 12px }
figure { margin: 0 }
figcaption { font-size: 13px; font-weight: 600 }
svg text { font-size: 10px; fill: #57606a }
.grid { stroke: #e3e6ea }
.mark { stroke: #1c2128; stroke-dasharray: 4 3 }
</style>
)";

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, html_text(text));
}

std::string block(std::vector<std::string> lines) {
  std::ranges::transform(lines, lines.begin(), html_text);
  return lines.empty() ? "" : "<pre>" + listed(lines, "\n") + "</pre>\n";
}

std::string section(std::string_view title, const std::string& body, std::string_view lead = "") {
  if (body.empty()) return "";
  return element("h2", title) + (lead.empty() ? "" : element("p", lead)) + body;
}

std::string folded(std::string_view summary, const std::string& body) {
  return "<details>" + element("summary", summary) + body + "</details>\n";
}

std::string table(const std::vector<std::string>& headings, const std::string& rows) {
  std::string html = "<div class='wide'><table><tr>";
  for (const std::string& heading : headings) html += element("th", heading);
  return html + "</tr>\n" + rows + "</table></div>\n";
}

std::string opening(const Report& report) {
  const ExitStatus status = exit_status(report);
  const char* look = status == kConforms ? "pass" : status == kDoesNotConform ? "fail" : "unknown";
  std::string html = fmt::format("<h1 class='{}'>{}</h1>\n", look, html_text(verdict_line(report)));
  html += element(
      "p", fmt::format("{}; opconform {}, {}", title_of(report), report.version, report.date));
  if (!report.backend_name.empty()) html += block(contract_lines(report));
  return html + block(notice_lines(report)) + block(report.errors) + block(waiver_problems(report));
}

// A failing cell links to its first failure.
std::string matrix_table(const Report& report, const std::vector<FailureGroup>& groups) {
  const Matrix matrix = matrix_of(report);
  if (matrix.ops.empty()) return "";
  std::map<std::pair<std::string, std::string>, size_t> group_of;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const CheckRecord* check : groups[i]) group_of.insert({{check->op, check->dtype}, i});
  }
  std::string rows;
  for (const std::string& op : matrix.ops) {
    rows += "<tr>" + element("th", op);
    for (const std::string& dtype : matrix.dtypes) {
      const auto cell = matrix.cells.find({op, dtype});
      if (cell == matrix.cells.end()) {
        rows += "<td></td>";
        continue;
      }
      const Tally& tally = cell->second;
      std::string text = tally.cell();
      if (const auto group = group_of.find(cell->first); group != group_of.end()) {
        text = fmt::format("<a href='#failure{}'>{}</a>", group->second, text);
      }
      rows += fmt::format("<td class='{}' title='{}'>{}</td>", name_of(tally.worst()), tally.text(),
                          text);
    }
    rows += "</tr>\n";
  }
  std::vector<std::string> headings = matrix.dtypes;
  headings.insert(headings.begin(), "op");
  return table(headings, rows);
}

std::string failure(const CheckRecord& check) {
  return element("h3", heading_of(check)) + block(details_of(check));
}

std::string failures(const Report& report, const std::vector<FailureGroup>& groups) {
  std::string html;
  for (size_t i = 0; i < groups.size(); ++i) {
    const FailureGroup& group = groups[i];
    const FailureGroup rest(group.begin() + 1, group.end());
    html += fmt::format("<div id='failure{}'>{}", i, failure(*group.front()));
    if (!rest.empty()) {
      std::string others;
      for (const CheckRecord* check : rest) others += failure(*check);
      html += folded(likeness_of(group) + ": " + listed(short_names(rest, report)), others);
    }
    html += folded("The waiver for it", block(waiver_to_paste(group, report))) + "</div>\n";
  }
  return html;
}

// Only a web address becomes a link, since another scheme could run a script.
std::string link_to(const std::string& address) {
  if (!address.starts_with("https://") && !address.starts_with("http://"))
    return html_text(address);
  return fmt::format("<a href='{0}'>{0}</a>", html_text(address));
}

std::string waivers_table(const Report& report) {
  std::string rows;
  for (const Waiver& waiver : report.waivers) {
    std::vector<std::string> limits = texts_of(waiver.excuse.when);
    for (const auto& rule : waiver.excuse.under) limits.push_back("under " + rule.text());
    for (const Outcome outcome : waiver.excuse.outcomes)
      limits.push_back(name_of(status_of(outcome)));
    rows += fmt::format("<tr>{}{}{}<td>{}</td>{}</tr>\n", element("td", waiver.checks),
                        element("td", listed(limits)), element("td", waiver.reason),
                        link_to(waiver.link), element("td", waiver.expires));
  }
  return rows.empty() ? "" : table({"checks", "only", "reason", "link", "expires"}, rows);
}

std::string checks_table(const Report& report) {
  std::string rows;
  for (const CheckRecord& check : report.checks) {
    const std::string notes = check.blocks() ? "" : block(check.lines);
    rows += fmt::format(
        "<tr><td title='{0}'>{1}</td><td "
        "class='{2}'>{2}</td><td>{3}</td><td>{4:.3g}</td><td>{5}{6}</td></tr>\n",
        html_text(check.purpose), html_text(check.name), name_of(check.status), check.cases,
        check.worst_share, html_text(reached_text(check)), notes);
  }
  if (rows.empty()) return "";
  return folded(counted(std::ssize(report.checks), "check"),
                table({"check", "status", "cases", "worst share", "reached"}, rows));
}

}  // namespace

std::string to_html(const Report& report) {
  const std::vector<FailureGroup> groups = failure_groups(report);
  return kHead + element("title", "opconform: " + title_of(report)) + "</head><body>\n" +
         opening(report) + section("Checks by op and type", matrix_table(report, groups)) +
         section("Failures", failures(report, groups)) + section("Waivers", waivers_table(report)) +
         section("Error against bound", error_plots(report),
                 "The worst error as a share of its bound, by length. Above the dashed line a "
                 "check fails.") +
         section("Error of each function", function_plots(report),
                 "The largest error in each binade of the input, in units of the last place. A "
                 "dashed line is a type's budget.") +
         section("Distribution of the random ops", distribution_plots(report),
                 "Samples in equal bins of the requested range.") +
         section("All checks", checks_table(report)) + "</body></html>\n";
}

}  // namespace opconform
