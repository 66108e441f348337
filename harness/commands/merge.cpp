#include <algorithm>

#include "harness/commands/commands.hpp"
#include "harness/compare/identity.hpp"
#include "harness/report/formats/console.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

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

// The first release recorded no digest, so its reports are taken on trust.
void require_one_build(const std::map<std::string, std::string>& path_by_digest) {
  if (path_by_digest.size() < 2) return;
  const auto one = path_by_digest.begin();
  const auto other = std::next(one);
  throw UserError(fmt::format(
      "{} and {} ran different builds of the backend, whose file had the digests {} and {}; run "
      "them on one build, or pass --allow-mixed-builds",
      one->second, other->second, one->first, other->first));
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
  merged.as_written = merged.as_written && shard.as_written;
  for (Notice& notice : shard.notices) {
    if (std::ranges::count(merged.notices, notice.kind, &Notice::kind) > 0) continue;
    merged.notices.push_back(std::move(notice));
  }
  for (size_t i = 0; i < merged.waivers.size(); ++i) {
    // Every shard runs the witnesses, and what one of them finds amiss stands.
    if (shard.waivers.at(i).witness_status && !shard.waivers[i].covers_witness) {
      merged.waivers[i] = std::move(shard.waivers[i]);
    }
  }
  if (merged.stopped.empty()) merged.stopped = shard.stopped;
  std::ranges::move(shard.errors, std::back_inserter(merged.errors));
  std::ranges::move(shard.checks, std::back_inserter(merged.checks));
}

}  // namespace

ExitStatus merge_reports(const std::vector<std::string>& shards, const ReportPaths& paths,
                         bool allow_mixed_builds) {
  require_writable(paths, shards);
  std::optional<Report> merged;
  std::map<int, std::string> path_of;
  std::map<std::string, std::string> path_by_digest;
  for (const std::string& path : shards) {
    Report shard = read_report(path);
    require_whole_shard(shard, path);
    if (merged) require_same_run(shard, path, *merged, shards.front());
    if (const auto [other, is_new] = path_of.emplace(shard.shard.index, path); !is_new) {
      throw UserError(fmt::format("shard {}/{} is given twice: {} and {}", shard.shard.index,
                                  shard.shard.count, other->second, path));
    }
    if (!shard.backend_digest.empty()) path_by_digest.emplace(shard.backend_digest, path);
    if (merged) {
      add_shard(*merged, std::move(shard));
    } else {
      merged = std::move(shard);
    }
  }
  require_every_shard(path_of, merged->shard.count);
  if (!allow_mixed_builds) require_one_build(path_by_digest);
  if (path_by_digest.size() > 1) {
    const std::string brief = fmt::format("the shards ran {} builds", path_by_digest.size());
    merged->notices.push_back({"mixed builds", brief, brief + ", so no one build ran every check"});
    merged->backend_digest.clear();
  }
  merged->shard = {};
  std::ranges::sort(merged->checks, {}, &CheckRecord::position);
  const auto twice = std::ranges::adjacent_find(merged->checks, {}, &CheckRecord::position);
  if (twice != merged->checks.end()) throw UserError(twice->name + " is in the reports twice");
  print_opening(*merged);
  print_closing(*merged);
  return write_reports(*merged, paths);
}

}  // namespace opconform
