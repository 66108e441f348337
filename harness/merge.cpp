#include <algorithm>
#include <filesystem>

#include "harness/commands.hpp"
#include "harness/report/console.hpp"
#include "harness/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// What all shards of one run agree on. Paths may differ, since machines do.
std::vector<std::pair<const char*, std::string>> identity_of(const Report& report) {
  std::vector<std::string> options;
  for (const auto& [key, value] : report.options) options.push_back(key + "=" + value);
  std::vector<std::string> waivers;
  for (const Waiver& waiver : report.waivers)
    waivers.push_back(waiver.checks + " " + waiver.expires);
  return {{"number of shards", std::to_string(report.shard.count)},
          {"version of opconform", report.version},
          {"backend", std::filesystem::path(report.backend).filename()},
          {"backend's name and version", report.backend_name + " " + report.backend_version},
          {"options", listed(options)},
          {"profile", report.profile},
          {"contract", report.contract},
          {"seed", std::to_string(report.seed)},
          {"effort", report.effort},
          {"cap on shapes", std::to_string(report.max_shapes)},
          {"waivers", listed(waivers)},
          {"selection", fmt::format("{} checks, digest {}", report.planned, report.plan_digest)}};
}

void require_same_run(const Report& shard, const std::string& path, const Report& first,
                      const std::string& first_path) {
  const auto mine = identity_of(shard);
  const auto theirs = identity_of(first);
  const auto [one, other] = std::ranges::mismatch(mine, theirs);
  if (one == mine.end()) return;
  throw UserError(
      fmt::format("{} and {} are not shards of one run, as they differ in {}: '{}' and '{}'", path,
                  first_path, one->first, one->second, other->second));
}

void require_whole_shard(const Report& shard, const std::string& path) {
  if (shard.plan_digest.empty()) {
    throw UserError(fmt::format("{} is not the report of a shard that ran{}", path,
                                shard.errors.empty() ? "" : ": " + shard.errors.front()));
  }
  const auto [index, count] = shard.shard;
  const int dealt = (shard.planned + count - index) / count;
  const int excused = shard.stopped.empty() ? 0 : shard.not_run;
  if (std::ssize(shard.checks) + excused != dealt) {
    throw UserError(fmt::format("{}: /checks: shard {}/{} has {}, but the file holds {}", path,
                                index, count, counted(dealt, "check"), shard.checks.size()));
  }
}

void require_every_shard(const std::map<int, std::string>& paths, int count) {
  std::vector<std::string> missing;
  for (int index = 1; index <= count; ++index) {
    if (!paths.contains(index)) missing.push_back(fmt::format("{}/{}", index, count));
  }
  if (!missing.empty()) throw UserError("missing: the report of shard " + listed(missing));
}

void add_shard(Report& merged, Report shard) {
  merged.date = std::max(merged.date, shard.date);
  merged.not_run += shard.not_run;
  if (merged.stopped.empty()) merged.stopped = shard.stopped;
  std::ranges::move(shard.errors, std::back_inserter(merged.errors));
  std::ranges::move(shard.checks, std::back_inserter(merged.checks));
}

}  // namespace

ExitStatus merge_reports(const std::vector<std::string>& shards, const ReportPaths& paths) {
  require_writable(paths, shards);
  std::optional<Report> merged;
  std::map<int, std::string> path_of;
  for (const std::string& path : shards) {
    Report shard = read_report(path);
    require_whole_shard(shard, path);
    if (merged) require_same_run(shard, path, *merged, shards.front());
    if (const auto [other, is_new] = path_of.emplace(shard.shard.index, path); !is_new) {
      throw UserError(fmt::format("shard {}/{} is given twice: {} and {}", shard.shard.index,
                                  shard.shard.count, other->second, path));
    }
    if (merged) {
      add_shard(*merged, std::move(shard));
    } else {
      merged = std::move(shard);
    }
  }
  require_every_shard(path_of, merged->shard.count);
  merged->shard = {};
  std::ranges::sort(merged->checks, {}, &CheckRecord::position);
  const auto twice = std::ranges::adjacent_find(merged->checks, {}, &CheckRecord::position);
  if (twice != merged->checks.end()) throw UserError(twice->name + " is in the reports twice");
  print_opening(*merged);
  print_closing(*merged);
  return write_reports(*merged, paths);
}

}  // namespace opconform
