#include "harness/compare/identity.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "harness/system/text.hpp"

namespace opconform {

Identity identity_of(const Report& report) {
  std::vector<std::string> options;
  for (const auto& [key, value] : report.options) options.push_back(key + "=" + value);
  std::vector<std::string> waivers;
  for (const Waiver& waiver : report.waivers) {
    std::vector<std::string> terms = texts_of(waiver.excuse.when);
    for (const Declaration::Rule& rule : waiver.excuse.under) terms.push_back(rule.text());
    for (const Outcome outcome : waiver.excuse.outcomes)
      terms.push_back(name_of(status_of(outcome)));
    waivers.push_back(trimmed(listed({waiver.checks, waiver.expires, listed(terms)}, " ")));
  }
  return {{"number of shards", std::to_string(report.shard.count)},
          {"version of opconform", report.version},
          {"backend", std::filesystem::path(report.backend).filename()},
          {"backend's name and version", report.backend_name + " " + report.backend_version},
          {"options", listed(options)},
          {"profile", report.profile},
          {"contract", report.contract},
          {"op set", std::to_string(report.opset)},
          {"seed", std::to_string(report.seed)},
          {"effort", report.effort},
          {"cap on shapes", std::to_string(report.max_shapes)},
          {"waivers", listed(waivers)},
          {"number of waivers", std::to_string(waivers.size())},
          {"selection", fmt::format("{} checks, digest {}", report.planned, report.plan_digest)}};
}

}  // namespace opconform
