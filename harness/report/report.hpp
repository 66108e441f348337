// What a run found, as plain data. The console, every report file and the exit status are
// functions of it alone, which is what lets `merge` stand in for an unsharded run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/run/plan.hpp"
#include "properties/generate/builder/pairs.hpp"
#include "properties/triggers/excuse.hpp"

namespace opconform {

enum ExitStatus { kConforms = 0, kDoesNotConform = 1, kBadUsage = 2, kCouldNotRun = 3 };

// From best to worst. docs/reference/reports.md says what each means.
enum class Status { kInconclusive, kPass, kWaived, kUnsupported, kFail, kTimeout, kCrash };

std::string name_of(Status status);
// Throws UserError.
Status status_named(const std::string& name);
Status status_of(Outcome outcome);

// Causes that lie in the files given to `verify`, and not in a backend.
constexpr const char* kMissing = "missing";
constexpr const char* kEdited = "edited";
// Of an inconclusive check, to which --max-shapes left nothing to send.
constexpr const char* kNoCase = "no case";
// Of an inconclusive check with a large case that was not run. `reached` counts those in any check.
constexpr const char* kNotRun = "not run for lack of memory";

// What a check costs a backend that compiles for each shape, and what it gave up for that.
struct ShapeRecord {
  int distinct_calls = 0;
  // Their digests, by which checks that share a call count it once. Only where shapes are limited.
  std::vector<uint64_t> digests;
  int lost_pairs = 0;
  std::vector<std::string> first_lost;
};

struct CheckRecord {
  std::string name;
  std::string op;
  std::string dtype;
  std::string purpose;
  int position = 0;      // in the plan that all shards share
  bool required = true;  // false if it may be unsupported
  Status status = Status::kInconclusive;
  int cases = 0;

  std::string cause;
  std::vector<std::string> lines;  // why it did not pass; may hold a backend's text, unescaped
  std::vector<std::string> conforms_under;
  std::string shrunk_from;
  int64_t case_size = 0;
  std::string case_file;
  std::string replay;  // a shell command
  std::string script;  // a file that repeats the failure without opconform
  std::string waiver;  // the reason, if it is waived
  // The conditions that the failure needs, where they are known.
  std::optional<Conditions> trigger;
  // Its other failures, each under this name and with the fields from `status` to here.
  std::vector<CheckRecord> further;

  // What a waiver with `status`, `when` or `under` let through, while the check went on.
  int waived_cases = 0;
  std::vector<int> waivers_used;                 // positions in the report's
  Status waived_status = Status::kInconclusive;  // the worst that any waiver let through

  double worst_share = 0;
  std::map<int64_t, double> share_by_length;
  std::vector<int64_t> histogram;
  FunctionErrors errors;
  std::map<std::string, int> reached;
  builder::PairCoverage pairs;
  ShapeRecord shapes;
  int64_t terms = 0;
  double judge_seconds = 0;
  double seconds = 0;

  bool failed() const { return status >= Status::kFail; }
  bool lacked_memory() const { return reached.contains(kNotRun); }
  bool blocks() const { return failed() || (required && status == Status::kUnsupported); }
};

constexpr size_t kMaxWaivers = 2'000;

// One glob of a gate file's waiver.
struct Waiver {
  std::string checks;
  std::string reason;
  std::string link;
  std::string expires;  // YYYY-MM-DD, the last day on which it holds; or empty
  int line = 0;         // of the glob
  int entry_line = 0;   // of its [[waiver]]
  int matches = 0;      // among all the gate's checks, selected or not
  Excuse excuse = {};
  std::vector<std::string> whole_ops = {};  // those of which it waives every check
  std::string witness = {};                 // a case file that shows the defect, or empty
  // What that case gave, if it was run, and whether the waiver covers that.
  std::optional<Status> witness_status = {};
  bool covers_witness = false;
};

// Something that changes no status, but that whoever reads the verdict should know.
struct Notice {
  std::string kind;
  std::string brief;  // for the verdict's line
  std::string text;
};

struct Report {
  std::string version;
  std::string date;     // YYYY-MM-DD, in UTC
  std::string backend;  // as the user named it
  std::string backend_name;
  std::string backend_version;
  std::string backend_digest;  // of its file; empty if that is not known
  std::string launcher;        // a shell command; empty if there is none
  std::map<std::string, std::string> options;
  std::string profile;          // empty where the backend's declaration counts
  std::string contract = "{}";  // JSON
  // The ops under each "key=value" that departs from ieee, as op or op/dtype.
  std::map<std::string, std::vector<std::string>> departures;
  uint64_t seed = 0;
  std::string effort;
  int max_shapes = 0;
  int opset = 1;
  std::string gate;        // the file, or empty
  bool as_written = true;  // no flag has changed the cases that the gate file asks for
  std::vector<Waiver> waivers;
  std::vector<Notice> notices;  // those that the checks themselves do not show

  Shard shard;
  int planned = 0;                  // checks, in all shards
  std::string plan_digest;          // of their names
  bool whole_ops = false;           // the plan has every type and kind of its ops
  int not_run = 0;                  // of this shard's checks
  std::string stopped;              // why the run ended early; empty if it did not
  std::vector<std::string> errors;  // a backend that did not load, or our own faults
  std::vector<CheckRecord> checks;

  bool complete() const { return stopped.empty() && errors.empty(); }
};

// Counts those of `checks` that the report lacks, and says why they are missing.
void note_unrun(Report& report, size_t checks, bool failed_fast);

ExitStatus exit_status(const Report& report);
// "DOES NOT CONFORM: 2 fail, 40 pass; 3100 cases"
std::string verdict_line(const Report& report);
// "numpy 2.4.6, standard effort, seed 1, shard 1/4"
std::string title_of(const Report& report);
// The contract that counted, then a line for each departure from ieee.
std::vector<std::string> contract_lines(const Report& report);

// "FAIL reduce_sum/float16/exact   after 12 cases, shrunk from [7, 4099]"
std::string heading_of(const CheckRecord& check);
// What stands under that heading.
std::vector<std::string> details_of(const CheckRecord& check);

// "empty (3), nan (12)"
std::string reached_text(const CheckRecord& check);

// In units of the last place, with its input: "2.5 at 0.125". There must be an error.
std::string largest_error_text(const FunctionErrors& errors);
// Of all checks together, by op and type.
std::map<std::string, std::map<DType, FunctionErrors>> function_errors_of(const Report& report);

// How many checks have each status.
struct Tally {
  std::map<Status, int> counts;

  void add(const CheckRecord& check) { ++counts[check.status]; }
  Status worst() const { return counts.rbegin()->first; }
  // "2 fail, 40 pass"
  std::string text() const;
  // "12 pass", or "10/12 pass, 2 FAIL": the fraction always counts passes.
  std::string cell() const;
};

struct Matrix {
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::map<std::pair<std::string, std::string>, Tally> cells;  // by op and type
};

Matrix matrix_of(const Report& report);

}  // namespace opconform
