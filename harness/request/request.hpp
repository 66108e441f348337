// What the user asked for: the command line, over the gate file, over the defaults.
#pragma once

#include <string>

#include "harness/report/files.hpp"
#include "harness/request/gate_file.hpp"
#include "harness/worker/worker.hpp"
#include "properties/search/search.hpp"

namespace opconform {

struct Request {
  std::string program;  // as it was typed, so that a printed command works in the same shell
  Settings flags;
  GateFile gate;
  std::vector<std::string> checks;  // globs
  Shard shard;
  int jobs = 1;
  bool fail_fast = false;
  bool allow_unsupported = false;
  bool shrink = true;
  bool large = false;
  Oracle oracle = Oracle::kAuto;
  ReportPaths reports;
  std::string failures = "failures";
  std::string journal;  // of --resume; empty if there is none
  std::string records;

  BackendSpec backend() const;
  const Profile* profile() const;
  SearchOptions search() const;
  // The contracts that the backend is held to.
  Declaration declaration(const BackendInfo& backend) const;
  // The gate file's [contract], and then --contract.
  std::vector<Declaration::Rule> contract() const;
  Effort effort() const;
  // All that the gate file asks for, and the part of it that the command line selects.
  Selection whole_gate(const BackendInfo& backend = {}) const;
  Selection selection(const BackendInfo& backend = {}) const;
  // Whether the cases are those that the gate file asks for, with no flag to change them.
  bool is_as_written() const;
  // The files that the command reads, and that nothing may overwrite.
  std::vector<std::string> inputs() const;
  std::string replay_command(const std::string& case_file) const;

  // Null without a path.
  const model::Model* model_of(const std::optional<std::string>& path) const;
};

// The cores that this process may run on.
int available_cores();

}  // namespace opconform
