#include <fmt/core.h>

#include <csignal>
#include <set>
#include <sstream>

#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

using ::testing::_;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Pair;

class Running : public Command {};

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

TEST_F(Running, ACorrectBackendConforms) {
  EXPECT_THAT(run(kFour), Exits(0, "CONFORMS: 4 pass"));
  EXPECT_EQ(field("/format"), "1");
  EXPECT_EQ(field("/complete"), "true");
  EXPECT_EQ(field("/checks/0/name"), "reduce_min/float32/short");
  EXPECT_EQ(field("/checks/0/op"), "reduce_min");
  EXPECT_EQ(field("/checks/0/dtype"), "float32");
  EXPECT_GT(std::stoi(field("/checks/0/cases")), 0);
  EXPECT_FALSE(exists(folder_ / "failures"));
}

TEST_F(Running, ThePrintedReplayCommandRepeatsTheFailure) {
  const Ran ran = run(kFour + R"(--option fault=nan --option "note=it's \$HOME" --failures 'a b')"
                              " --profile ipu");
  ASSERT_THAT(ran, Exits(1, "FAIL reduce_max/float32/special   after "));
  EXPECT_EQ(field("/checks/3/case_file"), "a b/reduce_max-float32-special.json");
  const std::string replay = field("/checks/3/replay");
  EXPECT_THAT(ran.output, HasSubstr("  replay: " + replay + "\n"));
  EXPECT_THAT(shell(replay),
              AllOf(Exits(1, "nan"), Exits(1, "it's $HOME"), Exits(1, "profile ipu")));
  EXPECT_THAT(shell("opconform replay 'a b'"), Exits(0, "PASS reduce_max/float32/special"));
}

TEST_F(Running, WrongShapeTypeOrCountOfOutputsFails) {
  for (const auto& [fault, cause] :
       {std::pair{"shape", "shape"}, {"type", "type"}, {"count", "output count"}}) {
    EXPECT_THAT(run(kFour + "--no-shrink --op reduce_max --option fault=" + fault),
                Exits(1, "FAIL reduce_max/float32/special"));
    EXPECT_EQ(field("/checks/0/cause"), cause);
  }
}

TEST_F(Running, TheRunGoesOnAfterACrash) {
  EXPECT_THAT(
      run("--check 'reduce_max/*/special,reduce_max/*/long' --option fault=crash --no-shrink"),
      Exits(1, R"(\x1b[2J\xff)"));
  EXPECT_EQ(statuses(), (Statuses{{"reduce_max/float32/special", "crash"},
                                  {"reduce_max/float32/long", "pass"}}));
}

TEST_F(Running, ABackendThatNoLongerStartsIsGivenUpOn) {
  EXPECT_THAT(run("--check 'reduce_max/*/special,reduce_max/*/wide,reduce_max/*/long' "
                  "--option fault=loads_once --no-shrink"),
              Exits(1, "no longer starts"));
  EXPECT_THAT(statuses(), Each(Pair(_, "crash")));
}

TEST_F(Running, ADeviceThatAdmitsOneProcessConformsUnderJobs) {
  EXPECT_THAT(run("--check '*/short' --option fault=loads_once --jobs 2"),
              Exits(0, "fewer workers"));
}

TEST_F(Running, AnOpThatHangsIsGivenUpOnAndOthersGoOn) {
  EXPECT_THAT(run("--check 'reduce_max/*,*/short' --option fault=hang --timeout 2"),
              Exits(1, "not run, after 2 timeouts of reduce_max"));
  for (const auto& [name, status] : statuses()) {
    EXPECT_EQ(status, name.starts_with("reduce_max") ? "timeout" : "pass") << name;
  }
}

TEST_F(Running, ABackendThatAlwaysHangsCostsFiveTimeouts) {
  EXPECT_THAT(shell("opconform run --backend backend.py:Stuck --python /usr/bin/python3 "
                    "--op 'reduce_*' --timeout 0.05 --jobs 1 --json report.json"),
              Exits(1, "timeout, in 5 cases"));
  EXPECT_EQ(field("/checks/2/cases"), "0");
  EXPECT_EQ(field("/checks/2/case_file"), field("/checks/1/case_file"));
  EXPECT_THAT(statuses(), Each(Pair(_, "timeout")));
}

TEST_F(Running, ASignalEndsTheWorkerAndLeavesIncompleteReports) {
  for (const char* signal : {"INT", "TERM"}) {
    const Ran ran = shell(
        fmt::format("rm -f pid; opconform run --gate gate.toml {} --option fault=hang --jobs 1 "
                    "--json report.json --junit report.xml & "
                    "while [ ! -s pid ] && kill -0 $!; do sleep 0.05; done; kill -{} $!; wait $!",
                    kFour, signal));
    EXPECT_THAT(ran, Exits(3, "incomplete: interrupted, with 2 checks not run"));
    EXPECT_EQ(field("/complete"), "false");
    EXPECT_THAT(statuses(), Each(Pair(_, "pass")));
    EXPECT_THAT(read("report.xml"), HasSubstr("errors=\"1\""));
    EXPECT_NE(kill(std::stoi(read("pid")), 0), 0);
  }
}

TEST_F(Running, SelectionShardsAndJobsChangeNoCase) {
  ASSERT_THAT(run(kFour + "--option log=whole"), Exits(0));
  for (const char* flags :
       {"log=ops --op reduce_min", "log=ops --op reduce_max", "log=jobs --jobs 3",
        "log=shards --shard 1/2", "log=shards --shard 2/2", "log=seed --seed 2"}) {
    ASSERT_THAT(run(kFour + "--option " + flags), Exits(0));
  }
  const auto whole = lines_of(read("whole"));
  EXPECT_GT(whole.size(), 10);
  for (const char* log : {"ops", "shards", "jobs"}) EXPECT_EQ(lines_of(read(log)), whole) << log;
  EXPECT_NE(lines_of(read("seed")), whole);
}

TEST_F(Running, JobsChangeNoOutputEvenUnderFailFast) {
  const std::string flags = kFour + "--option fault=shape --fail-fast ";
  const Ran one = run(flags + "--json one.json");
  EXPECT_THAT(one, Exits(1, "--fail-fast, with 1 check not run"));
  EXPECT_EQ(run(flags + "--json three.json --jobs 3").output, one.output);
  EXPECT_EQ(findings("three.json"), findings("one.json"));
}

TEST_F(Running, ARandomSeedIsPrintedAndNamesItsFailures) {
  const Ran ran = run("--check 'reduce_max/*/short' --seed random --option fault=shape");
  EXPECT_THAT(ran, Exits(1, "seed " + field("/seed") + "\n"));
  EXPECT_THAT(field("/checks/0/case_file"), HasSubstr("-seed" + field("/seed") + ".json"));
}

TEST_F(Running, MaxShapesCapsWhatIsSent) {
  ASSERT_THAT(run("--check 'reduce_max/*/short' --max-shapes 2 --option log=sent"), Exits(0));
  std::set<std::string> shapes;
  for (const std::string& line : lines_of(read("sent")))
    shapes.insert(line.substr(0, line.rfind(' ')));
  EXPECT_EQ(shapes.size(), 2);
}

TEST_F(Running, WhatTheBackendLacksIsUnsupported) {
  const std::string start =
      "opconform run --backend backend.py --python /usr/bin/python3 --effort quick --jobs 1 "
      "--json report.json --check '*/short' ";
  EXPECT_THAT(shell(start + "--op reduce_max,reduce_sum"), Exits(1, "the backend lacks the op"));
  EXPECT_THAT(shell(start + "--op reduce_max,reduce_sum --allow-unsupported"), Exits(0));
  EXPECT_THAT(statuses(), Contains(Pair("reduce_sum/float32/short", "unsupported")));
  EXPECT_THAT(shell(start + "--op reduce_max --dtype float16 --allow-unsupported"),
              Exits(1, "no check passed"));
  EXPECT_EQ(statuses(), (Statuses{{"reduce_max/float16/short", "unsupported"}}));
}

TEST_F(Running, EveryReportShowsEachDepartureFromIeee) {
  const std::string flags =
      "--check '*/short' --backend backend.py:Weak --junit r.xml --html r.html";
  const Ran ran = run(flags);
  for (const std::string& text : {ran.output, read("report.json"), read("r.xml"), read("r.html")}) {
    EXPECT_THAT(text, AllOf(HasSubstr("subnormals=flush"), HasSubstr("rounding=stochastic")));
  }
  EXPECT_EQ(field("/departures/rounding=stochastic"), R"(["reduce_max"])");
  EXPECT_THAT(run(flags + " --profile ieee"), Exits(0, "profile ieee, with no departure"));
}

TEST_F(Running, AProfileExcusesOnlyOpsThatAreNeitherThereNorNamed) {
  const std::string list = "opconform list --profile ipu --dtype float32 ";
  EXPECT_THAT(shell(list + "--backend ipu-model").output,
              AllOf(HasSubstr("spline_basis/"), Not(HasSubstr("spline_basis_backward/"))));
  EXPECT_THAT(shell(list + "--backend ipu-model --op spline_basis_backward"),
              Exits(0, "(unsupported)"));
  EXPECT_THAT(shell(list), Exits(0, "spline_basis_backward/"));
}

TEST_F(Running, AnOpWithoutDataIsPlannedUnderTheIndexType) {
  const std::string list = "opconform list --op partition_graph ";
  EXPECT_THAT(shell(list).output, AllOf(HasSubstr("/int64/"), Not(HasSubstr("/float32/"))));
  EXPECT_THAT(shell(list + "--profile ipu --dtype int32"), Exits(0, "partition_graph/int32/"));
  EXPECT_THAT(shell(list + "--dtype float32"), Exits(2, "none of the selected ops"));
}

TEST_F(Running, SpacingAndLetterCaseChangeNothing) {
  ASSERT_THAT(
      shell("opconform list --op reduce_max,reduce_sum --dtype float16,int32 --json a.json"),
      Exits(0));
  EXPECT_EQ(
      shell("opconform list --backend ' CPU' --op 'Reduce_MAX , reduce_sum,' --effort STANDARD "
            "--dtype ' Float16' --dtype INT32 --json")
          .output,
      read("a.json"));
}

TEST_F(Running, WrongUsageGivesStatusTwo) {
  for (const auto& [flags, message] : {
           std::pair{"run --op reduce_mux", "matches no op; the ops are"},
           {"run --check reduce_sum", "matches no selected check"},
           {"run --op ,", "--op: the list is empty"},
           {"run --dtype float8", "unknown dtype"},
           {"run --shard 0/2", "--shard"},
           {"run --shard 3/2", "there is no shard 3/2"},
           {"run --shard 2/2 --check reduce_sum/int32/short", "shard 2/2 is empty"},
           {"run --seed -1", "--seed"},
           {"run --timeout nan", "--timeout"},
           {"run --jobs 0", "--jobs"},
           {"run --option threads", "KEY=VALUE"},
           {"run --backend cuda", "unknown backend"},
           {"run --profile tpu", "the profiles are"},
           {"run --json gate.toml/report.json", "cannot write gate.toml/report.json"},
           {"run --html .", "cannot write ."},
           {"run --gate gate.toml --json gate.toml", "would overwrite"},
           {"run --colour", "--colour"},
           {"", "Subcommands"},
       }) {
    EXPECT_THAT(shell(std::string("opconform ") + flags), Exits(2, message)) << flags;
  }
}

TEST_F(Running, ABackendThatDoesNotLoadReplacesAnEarlierReport) {
  ASSERT_THAT(run("--check '*/short'"), Exits(0));
  write("backend.py", "raise RuntimeError('no device')");
  EXPECT_THAT(run("--check '*/short'"), Exits(3, "no device"));
  EXPECT_EQ(field("/exit_status"), "3");
  EXPECT_EQ(field("/checks"), "[]");
}

TEST_F(Running, AFullDiskLeavesAnEarlierReportWhole) {
  const std::string command =
      "opconform run --check 'reduce_max/*/short' --effort quick --json report.json";
  ASSERT_THAT(shell(command), Exits(0));
  const std::string before = read("report.json");
  EXPECT_THAT(shell("ulimit -f 2; " + command + " --seed 2"), Exits(3, "cannot write report.json"));
  EXPECT_EQ(read("report.json"), before);
  EXPECT_EQ(shell("ls -A").output, "backend.py\ngate.toml\noutput.txt\nreport.json\n");
}

std::string hand_typed(const char* dtype, int axis) {
  return fmt::format(R"({{"format": 1, "calls": [{{"op": "reduce_max", "args": {{
      "x": {{"dtype": "{}", "data": [1, 2]}}, "dims": [{}], "keepdim": false}}}}]}})",
                     dtype, axis);
}

TEST_F(Running, ReplayNeverPassesACaseThatItCouldNotPut) {
  write("corpus/good.json", hand_typed("float32", 0));
  const std::string replay = "opconform replay corpus --gate gate.toml --jobs 1";
  EXPECT_THAT(shell(replay), Exits(0, "PASS"));
  write("corpus/other.json", hand_typed("float32", 5));
  EXPECT_THAT(shell(replay), Exits(1, "the input is invalid"));
  EXPECT_THAT(shell("opconform replay corpus --backend cpu"), Exits(0, "2 pass"));
  write("corpus/other.json", hand_typed("float64", 0));
  EXPECT_THAT(shell(replay), Exits(1, "does not declare float64"));
  write("corpus/other.json", "{\n\n nonsense");
  EXPECT_THAT(shell(replay), Exits(2, "corpus/other.json"));
  EXPECT_THAT(shell("mkdir none; opconform replay none"), Exits(2, "no case file"));
}

TEST_F(Command, EveryReportGivesAFunctionsLargestErrorAndMergingKeepsIt) {
  const std::string run = "opconform run --backend cpu --check exp/float32/sweep --effort quick";
  const Ran ran = shell(run + " --json one.json --junit one.xml --html one.html");
  ASSERT_THAT(ran, Exits(0, "largest error, in last places"));
  EXPECT_THAT(read("one.xml"), HasSubstr("largest error, in units of the last place: "));
  EXPECT_THAT(read("one.html"), HasSubstr("float32 budget: 3"));
  ASSERT_THAT(shell("opconform merge one.json --json merged.json"), Exits(0));
  EXPECT_GT(std::stod(field("/checks/0/function_error/ulps", "one.json")), 0.25);
  EXPECT_EQ(field("/checks/0/function_error", "merged.json"),
            field("/checks/0/function_error", "one.json"));
}

TEST_F(Command, LargeAddsItsKind) {
  EXPECT_THAT(shell("opconform list --op exp --large"), Exits(0, "exp/float32/large"));
  EXPECT_THAT(shell("opconform list --op exp").output, Not(HasSubstr("/large")));
}

}  // namespace
}  // namespace opconform::testing
