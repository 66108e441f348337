#include "harness/report/notices.hpp"

#include <fmt/core.h>

#include <set>

#include "harness/system/text.hpp"
#include "properties/model/model.hpp"

namespace opconform {
namespace {

constexpr size_t kMostNames = 6;

std::string some_of(const std::set<std::string>& all) {
  std::vector<std::string> names(all.begin(), all.end());
  if (names.size() <= kMostNames) return listed(names);
  names.resize(kMostNames);
  return fmt::format("{} and {} more", listed(names), all.size() - kMostNames);
}

void add_declined(const Report& report, std::vector<Notice>& notices) {
  std::set<std::string> names;
  for (const CheckRecord& check : report.checks) {
    if (check.status == Status::kUnsupported && !check.required && check.cases > 0) {
      names.insert(check.name);
    }
  }
  if (names.empty()) return;
  const std::string brief = fmt::format("--allow-unsupported excused declined cases in {}",
                                        counted(std::ssize(names), "check"));
  notices.push_back({"declined cases", brief,
                     fmt::format("{} of ops that the backend has: {}", brief, some_of(names))});
}

void add_broad_waivers(const Report& report, std::vector<Notice>& notices) {
  std::set<std::string> ops;
  std::set<std::string> globs;
  for (const Waiver& waiver : report.waivers) {
    ops.insert(waiver.whole_ops.begin(), waiver.whole_ops.end());
    if (!waiver.whole_ops.empty()) globs.insert('"' + waiver.checks + '"');
  }
  if (ops.empty()) return;
  notices.push_back(
      {"whole op waived", counted(std::ssize(ops), "whole op") + " waived",
       fmt::format("every check of {} is waived, by {}", some_of(ops), some_of(globs))});
}

void add_starved(const Report& report, std::vector<Notice>& notices) {
  std::set<std::string> names;
  for (const CheckRecord& check : report.checks) {
    if (check.cause == kNoCase) names.insert(check.name);
  }
  if (names.empty()) return;
  const std::string brief =
      fmt::format("--max-shapes left {} with no case", counted(std::ssize(names), "check"));
  notices.push_back({"no case", brief, brief + ": " + some_of(names)});
}

void add_distinct_calls(const Report& report, std::vector<Notice>& notices) {
  std::set<uint64_t> calls;
  std::set<std::string> losers;
  int64_t lost = 0;
  for (const CheckRecord& check : report.checks) {
    calls.insert(check.shapes.digests.begin(), check.shapes.digests.end());
    lost += check.shapes.lost_pairs;
    if (check.shapes.lost_pairs > 0) losers.insert(check.name);
  }
  if (calls.empty()) return;
  const std::string count = counted(std::ssize(calls), "distinct call");
  const char* limit = report.max_shapes > 0 ? "--max-shapes" : "compiles=true";
  std::string text = fmt::format("{} under {}, which lost ", count, limit);
  text += lost == 0 ? "no pair of choices"
                    : fmt::format("{} of choices in {}", counted(lost, "pair"), some_of(losers));
  notices.push_back({"distinct calls", fmt::format("{} under {}", count, limit), text});
}

void add_not_run(const Report& report, std::vector<Notice>& notices) {
  std::set<std::string> names;
  int cases = 0;
  for (const CheckRecord& check : report.checks) {
    if (!check.lacked_memory()) continue;
    names.insert(check.name);
    cases += check.reached.at(kNotRun);
  }
  if (names.empty()) return;
  const std::string brief = counted(cases, "large case") + " " + kNotRun;
  notices.push_back({"no memory", brief, brief + ", in " + some_of(names)});
}

void add_unjudged_chains(const Report& report, std::vector<Notice>& notices) {
  std::vector<std::string> chains;
  for (const CheckRecord& check : report.checks) {
    for (const auto& [text, count] : check.reached) {
      if (text.starts_with(model::kUnjudgedChain))
        chains.push_back(text.substr(model::kUnjudgedChain.size()));
    }
  }
  if (chains.empty()) return;
  const std::string brief = counted(std::ssize(chains), "chain") + " not judged";
  notices.push_back(
      {"unjudged chains", brief,
       brief + " in whole, for want of a bound or of valid values: " + listed(chains, "; ")});
}

}  // namespace

std::vector<Notice> notices_of(const Report& report) {
  std::vector<Notice> notices = report.notices;
  add_declined(report, notices);
  add_broad_waivers(report, notices);
  add_starved(report, notices);
  add_distinct_calls(report, notices);
  add_not_run(report, notices);
  add_unjudged_chains(report, notices);
  return notices;
}

std::vector<std::string> notice_lines(const Report& report) {
  std::vector<std::string> lines;
  for (const Notice& notice : notices_of(report)) lines.push_back("NOTE: " + notice.text);
  return lines;
}

}  // namespace opconform
