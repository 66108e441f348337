#include "harness/run/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <filesystem>
#include <fstream>
#include <set>

#include "harness/system/text.hpp"
#include "harness/worker/launch.hpp"

namespace opconform {
namespace {

void note_default_backend(Report& report, const Request& request) {
  if (request.flags.backend || request.gate.settings.backend) return;
  const std::string brief = "no backend was named, so this is opconform's own cpu";
  if (request.gate.path.empty() && std::filesystem::exists("gate.toml")) {
    report.notices.push_back({"unused gate file", brief + ", and gate.toml was NOT USED",
                              "gate.toml lies in this folder, but was NOT USED: " + brief +
                                  ". To gate your backend, pass --gate gate.toml"});
  } else {
    report.notices.push_back({"default backend", brief, brief + "; name yours with --backend"});
  }
}

// Only keys that the backend or the user has set are worth a word.
void note_overrides(Report& report, const Request& request, const BackendInfo& backend) {
  std::set<std::string> keys;
  for (const auto& rule : backend.declaration.overridden_by(request.contract()).rules) {
    keys.emplace(contract_key_named(rule.key).name);
  }
  const Declaration held_to = request.declaration(backend);
  std::set<std::string> overrides;
  for (const Op& op : all_ops()) {
    if (std::ranges::count(backend.ops, op.name) == 0) continue;
    for (const DType dtype : backend.dtypes) {
      const Contract declared = backend.declaration.contract_for(op.name, dtype);
      const Contract held = held_to.contract_for(op.name, dtype);
      for (const std::string& key : keys) {
        if (held.get(key) == declared.get(key)) continue;
        overrides.insert(fmt::format("{}={} (declared {})", key, held.get(key),
                                     declared.get(key).empty() ? "no budget" : declared.get(key)));
      }
    }
  }
  if (overrides.empty()) return;
  report.notices.push_back({"declaration overridden", "",
                            "the contract that counts overrides the backend's declaration: " +
                                listed({overrides.begin(), overrides.end()})});
}

}  // namespace

// CRC-64/XZ.
std::string digest_of_file(const std::string& path) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    crc.process_bytes(block.data(), file.gcount());
  }
  return fmt::format("{:016x}", crc.checksum());
}

void describe_backend(Report& report, const BackendInfo& backend, const Declaration& declaration,
                      const std::vector<CheckRecord>& records) {
  report.backend_name = backend.name;
  report.backend_version = backend.version;
  report.contract = declaration.to_json();
  std::map<std::string, std::set<std::string>> dtypes_of;
  for (const CheckRecord& record : records) dtypes_of[record.op].insert(record.dtype);
  for (const Op& op : all_ops()) {
    const auto dtypes = dtypes_of.find(op.name);
    if (dtypes == dtypes_of.end()) continue;
    std::map<std::string, std::vector<std::string>> places;
    for (const std::string& name : dtypes->second) {
      const auto dtype = op.dtypes.empty() ? std::nullopt : std::optional(dtype_named(name));
      for (const auto& departure : departures_from_ieee(declaration.contract_for(op.name, dtype))) {
        places[departure].push_back(op.name + "/" + name);
      }
    }
    for (auto& [departure, names] : places) {
      if (names.size() == dtypes->second.size()) names = {op.name};
      std::ranges::move(names, std::back_inserter(report.departures[departure]));
    }
  }
  for (auto& [departure, names] : report.departures) {
    const auto is_whole_op = [&](const std::string& name) { return dtypes_of.contains(name); };
    if (names.size() > 1 && std::ranges::count_if(names, is_whole_op) == std::ssize(dtypes_of)) {
      names = {"*"};
    }
  }
}

void note_unpinned_contract(Report& report, const Request& request) {
  if (request.gate.path.empty() || request.profile() != nullptr) return;
  const char* remedy = "can declare its way to a pass; set `profile` and [contract] in ";
  if (request.contract().empty()) {
    report.notices.push_back(
        {"nothing pinned", "the gate pins no contract",
         fmt::format("the gate pins nothing, so the backend {}{}", remedy, request.gate.path)});
  } else {
    report.notices.push_back(
        {"partly pinned", "",
         fmt::format("the gate pins only some keys, so in the others the backend {}{}", remedy,
                     request.gate.path)});
  }
}

void note_scope(Report& report, const Request& request, Worker& worker) {
  const BackendSpec spec = request.backend();
  report.backend_digest = spec.launcher.empty() ? digest_of_file(launch_for(spec).request.path)
                                                : fmt::format("{:016x}", worker.remote_digest());
  note_default_backend(report, request);
  note_unpinned_contract(report, request);
  note_overrides(report, request, worker.info());
}

}  // namespace opconform
