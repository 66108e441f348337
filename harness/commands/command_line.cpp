// The command line. Each subcommand's work is in commands.hpp.
#include "harness/commands/commands.hpp"
#include "harness/commands/parser.hpp"
#include "harness/package/init.hpp"
#include "harness/probe/probe.hpp"
#include "harness/run/schedule.hpp"
#include "harness/selftest/selftest.hpp"
#include "harness/system/streams.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr const char* kFooter = R"(Examples:
  opconform init python mine && opconform run --gate mine/gate.toml
  opconform run --backend ./libmine.so --op 'reduce_*' --dtype float16
  opconform replay failures/reduce_sum-float16-exact.json --backend ./libmine.so

Exit status: 0 conforms, 1 does not, 2 wrong usage or a bad input file, 3 could not run.
`opconform SUBCOMMAND --help` lists a subcommand's options.)";

Shard shard_from(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) throw UserError("expected I/N, such as 2/4");
  const Shard shard{count_from(text.substr(0, slash), 1), count_from(text.substr(slash + 1), 1)};
  if (shard.index > shard.count) throw UserError(fmt::format("there is no shard {}", text));
  return shard;
}

std::string one_of(const std::string& text, const std::vector<std::string>& choices) {
  const std::string choice = lower_case(trimmed(text));
  if (std::ranges::count(choices, choice) > 0) return choice;
  throw UserError(fmt::format("'{}' is none of {}", text, listed(choices)));
}

void append_list(std::vector<std::string>& items, const std::string& text) {
  std::ranges::move(split_list(text), std::back_inserter(items));
}

class CommandLine : public Parser {
 public:
  explicit CommandLine(const char* program) {
    request_.program = program;
    request_.jobs = available_cores();
    app_.set_version_flag("--version", "opconform " + opconform_version());
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    add_run();
    add_waive();
    add_list();
    add_replay();
    add_merge();
    add_compare();
    add_export();
    add_verify();
    add_judge();
    add_probe();
    add_selftest();
    add_golden();
    add_init();
    app_.footer(kFooter);
  }

 private:
  void setting(const char* name, const char* value, const char* help, const char* key) {
    option(name, value, help,
           [this, key](const std::string& text) { request_.flags.set(key, text); });
  }

  void paths(const char* name, const char* help) {
    command_->add_option(name, paths_, help)->type_name("")->required();
  }

  void backend_options() {
    setting("--backend", "B",
            "cpu (default), ipu-model (a software model), numpy, torch, jax,\n"
            "onnxruntime, onnx, poptorch, a shared library, or file.py[:Class]",
            "backend");
    option("--option", "KEY=VALUE", "Passed to the backend; may be repeated",
           [this](const std::string& text) {
             const size_t equals = text.find('=');
             const std::string key = trimmed(text.substr(0, equals));
             if (equals == std::string::npos || key.empty()) {
               throw UserError(fmt::format("expected KEY=VALUE, not '{}'", text));
             }
             request_.flags.options[key] = trimmed(text.substr(equals + 1));
           });
    setting("--python", "EXE",
            "The interpreter of a Python backend (default: the wheel's, or python3)", "python");
    setting("--launcher", "COMMAND", "Start the worker behind this: an emulator or a remote shell",
            "launcher");
    setting("--worker", "PATH", "The worker's program, or a Python backend's worker script",
            "worker");
    setting("--timeout", "SECONDS", "The longest that one call may take (default: 60)", "timeout");
  }

  // Options are read in the order that they are added, and later ones may name the ops of this.
  void gate_options() {
    setting("--define", "FILE.onnx", "Each function in this file is an op; may be repeated",
            "define");
    option("--gate", "FILE", "Settings, required ops and waivers, in TOML",
           [this](const std::string& path) { request_.gate = read_gate_file(path); });
    setting("--profile", "ieee|ipu", "Hold the backend to this, whatever it declares", "profile");
    setting("--contract", "KEY=VALUE",
            "Set a key over the profile or the declaration; may be\nrepeated, and narrowed: "
            "ops.GLOB.KEY, dtypes.TYPE.KEY",
            "contract");
  }

  void op_options() {
    setting("--op", "GLOB,...", "Only these ops", "ops");
    setting("--dtype", "TYPE,...", "These types (default: those declared)", "dtypes");
    setting("--opset", "N", "The op set (default: the gate file's, else the backend's)", "opset");
  }

  void selection_options() {
    op_options();
    setting("--model", "FILE.onnx", "Gate the calls and chains that this model holds", "model");
    setting("--dim", "NAME=N", "Bind an extent that the model leaves open; may be repeated",
            "dims");
    option("--check", "GLOB,...", "Only these checks, named op/dtype/kind",
           [this](const std::string& text) { append_list(request_.checks, text); });
  }

  void case_options(const char* effort_help = "quick, standard (default) or deep") {
    setting("--effort", "EFFORT", effort_help, "effort");
    setting("--seed", "N|random", "The seed of every case (default: 1)", "seed");
  }

  void large_option() {
    flag("--large",
         "Add the kind `large`: tensors past 2^32 elements, in about 10 GiB\nof memory, and every "
         "float32 input of each function",
         request_.large);
  }

  void shard_option() {
    option("--shard", "I/N", "Only part I of N, counted from 1",
           [this](const std::string& text) { request_.shard = shard_from(text); });
  }

  void jobs_option() {
    option("--jobs", "N", "Workers at once (default: the cores)",
           [this](const std::string& text) { request_.jobs = count_from(text, 1); });
  }

  void verdict_options() {
    flag("--fail-fast", "Stop at the first check that fails", request_.fail_fast);
    flag("--allow-unsupported", "What the backend lacks does not fail the run",
         request_.allow_unsupported);
    report_options();
  }

  void oracle_option() {
    option("--oracle", "auto|precise", "precise judges every case in multiprecision",
           [this](const std::string& text) {
             const bool precise = one_of(text, {"auto", "precise"}) == "precise";
             request_.oracle = precise ? Oracle::kPrecise : Oracle::kAuto;
           });
  }

  void report_options() {
    text("--json", "FILE", "Write a JSON report", request_.reports.json);
    text("--junit", "FILE", "Write a JUnit report", request_.reports.junit);
    text("--html", "FILE", "Write a report as one HTML page", request_.reports.html);
  }

  void add_run() {
    command("run", "Gate a backend",
            "  opconform run --backend mine.py --op reduce_sum --effort quick\n"
            "  opconform run --gate gate.toml --shard 2/4 --json shard2.json\n"
            "  opconform run --gate gate.toml --effort deep --seed random --html nightly.html",
            [this] { return run_gate(request_); });
    backend_options();
    gate_options();
    selection_options();
    case_options();
    large_option();
    shard_option();
    jobs_option();
    setting("--max-shapes", "N", "The most distinct shapes that one check sends", "max_shapes");
    flag("--no-shrink", "Report a failing case as it was found", request_.shrink, false);
    oracle_option();
    verdict_options();
    text("--failures", "DIR", "Where failing cases go (default: failures)", request_.failures);
    text("--resume", "FILE", "Keep a journal here, and go on from it if the run was killed",
         request_.journal);
    text("--records", "FILE", "Write each check as a line of JSON as it ends", request_.records);
  }

  void add_waive() {
    command("waive", "Write waivers for all of today's failures into the gate file",
            "  opconform waive --gate gate.toml\n"
            "  opconform waive --gate gate.toml --backend build/libmine.so --op 'reduce_*'",
            [this] { return waive_failures(request_, directory_); });
    backend_options();
    gate_options();
    selection_options();
    case_options();
    large_option();
    jobs_option();
    setting("--max-shapes", "N", "The most distinct shapes that one check sends", "max_shapes");
    text("--failures", "DIR", "Where failing cases go (default: failures)", request_.failures);
    text("--cases", "DIR", "Where the waivers' go (default: waived, beside the gate)", directory_);
  }

  void add_list() {
    command("list", "List the checks that `run` would run, with their purposes",
            "  opconform list --op 'reduce_*' --dtype float16\n"
            "  opconform list --gate gate.toml --json",
            [this] { return list_checks(request_, list_json_); });
    backend_options();
    gate_options();
    selection_options();
    case_options();
    large_option();
    shard_option();
    option("--json", "[FILE]", "As JSON, to FILE or the standard output",
           [this](const std::string& path) { list_json_ = path.empty() ? "-" : path; })
        ->expected(0, 1);
  }

  void add_replay() {
    command("replay", "Run saved or hand-typed cases on a backend",
            "  opconform replay failures/reduce_sum-float16-exact.json --backend numpy\n"
            "  opconform replay corpus --gate gate.toml --junit corpus.xml",
            [this] { return replay_cases(request_, paths_); });
    paths("CASE", "Case files, or folders of them");
    backend_options();
    gate_options();
    jobs_option();
    verdict_options();
  }

  void add_merge() {
    command("merge", "Join the JSON reports of all shards, and give the gate's verdict",
            "  opconform merge shard*.json --html report.html",
            [this] { return merge_reports(paths_, request_.reports, allow_mixed_builds_); });
    paths("REPORT", "One JSON report for each shard");
    flag("--allow-mixed-builds", "Merge even if the shards ran different builds of the backend",
         allow_mixed_builds_);
    report_options();
  }

  void add_compare() {
    command("compare", "List what broke, what was mended and whose error grew between two reports",
            "  opconform compare main.json branch.json --markdown comment.md\n\n"
            "Exit status: 1 if a check broke, or one that passed has vanished; otherwise 0.",
            [this] { return compare_reports(old_report_, new_report_, markdown_); });
    command_->add_option("OLD", old_report_, "The earlier JSON report")->type_name("")->required();
    command_->add_option("NEW", new_report_, "The later one")->type_name("")->required();
    text("--markdown", "FILE", "Write it for a pull request; - is the standard output", markdown_);
  }

  void add_export() {
    command("export", "Write the cases to files, for hardware that the gate cannot reach",
            "  opconform export cases --op 'reduce_*' --dtype float16 --profile ipu",
            [this] { return export_cases(request_, directory_); });
    text("DIR", " ", "A new or empty folder", directory_)->required();
    gate_options();
    selection_options();
    case_options("quick (default), standard or deep");
    backend_options();
  }

  void add_verify() {
    command("verify", "Judge the outputs that were added to exported cases",
            "  opconform verify cases --gate gate.toml --junit report.xml",
            [this] { return verify_cases(request_, directory_); });
    text("DIR", " ", "The folder that `export` wrote", directory_)->required();
    gate_options();
    selection_options();
    case_options("As exported, over what the gate file says");
    shard_option();
    oracle_option();
    verdict_options();
  }

  void add_judge() {
    command("judge", "Judge cases with their outputs, one on each line of the standard input",
            "  tr -d '\\n' < failures/exp-float32-sweep.json | opconform judge --profile ipu",
            [this] { return judge_lines(request_); });
    gate_options();
    oracle_option();
  }

  void add_probe() {
    command("probe", "Find a backend's arithmetic by experiment, and the contract that fits it",
            "  opconform probe --backend numpy --op reduce_sum --dtype float16", [this] {
              require_writable(request_.reports, request_.inputs());
              const int status = run_probe(request_);
              if (request_.reports.json.empty()) require_output_written();
              return status;
            });
    backend_options();
    option("--gate", "FILE", "Take the backend, ops and types from a gate file",
           [this](const std::string& path) { request_.gate = read_gate_file(path); });
    op_options();
    setting("--effort", "EFFORT", "Of the gate that confirms the contract (default: standard)",
            "effort");
    jobs_option();
    setting("--max-shapes", "N", "The most distinct shapes that one check sends", "max_shapes");
    text("--json", "FILE", "Write the findings as JSON", request_.reports.json);
  }

  void add_selftest() {
    command("selftest", "Score the gate on faulty and correct backends",
            "  opconform selftest\n  opconform selftest --only correct --seeds 20", [this] {
              require_writable({selftest_.json});
              selftest_.seed = request_.search().seed;
              selftest_.effort = request_.effort();
              selftest_.opset = request_.flags.opset.value_or(kLatestOpSet);
              selftest_.jobs = request_.jobs;
              return run_selftest(selftest_);
            });
    option("--variant", "GLOB,...", "Only these variants",
           [this](const std::string& text) { append_list(selftest_.variants, text); });
    option("--only", "faulty|correct", "Only variants of this sort",
           [this](const std::string& text) {
             selftest_.only = one_of(text, {"faulty", "correct"});
           });
    option("--sample", "N", "One fault in N of each set and op, chosen by --seed",
           [this](const std::string& text) { selftest_.sample = count_from(text, 1); });
    setting("--opset", "N", "The op set whose checks are run (default: the latest)", "opset");
    case_options();
    option("--seeds", "N", "How many seeds, counting up from --seed",
           [this](const std::string& text) { selftest_.seeds = count_from(text, 1); });
    jobs_option();
    flag("--no-baselines", "Leave out the scores of other ways to test", selftest_.baselines,
         false);
    flag("--no-shrink", "Leave failing cases as they were found", selftest_.shrink, false);
    text("--json", "FILE", "Write the scores as JSON", selftest_.json);
  }

  void add_golden() {
    command("golden", "Check the golden files against the reference, or write them again",
            "  opconform golden check\n  opconform golden regenerate --dir golden/cases",
            [this] { return audit_goldens(directory_, choice_ == "regenerate"); });
    option("ACTION", "check|regenerate", "Published goldens are never rewritten",
           [this](const std::string& text) {
             choice_ = one_of(text, {"check", "regenerate"});
           })
        ->required();
    text("--dir", "DIR", "The goldens' folder (default: the installed one)", directory_);
  }

  void add_init() {
    command("init", "Write a small working backend, with its gate file",
            "  opconform init c mine\n  opconform init python mine\n"
            "  opconform init worker board",
            [this] {
              init_backend(choice_, directory_);
              return kConforms;
            });
    option("LANGUAGE", "c|python|worker",
           "The backend's language, or worker for the sources of\nthe workers, to run behind "
           "--launcher",
           [this](const std::string& text) {
             choice_ = one_of(text, {"c", "python", "worker"});
           })
        ->required();
    text("DIR", " ", "The folder to write", directory_)->required();
  }

  Request request_;
  SelftestOptions selftest_;
  std::vector<std::string> paths_;
  std::string directory_;
  std::string choice_;
  std::string list_json_;
  std::string old_report_;
  std::string new_report_;
  std::string markdown_;
  bool allow_mixed_builds_ = false;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine(argv[0]).run(argc, argv); }

}  // namespace opconform
