// A pass means that all that the gate file requires was run, on the backend that it names.
#include <fmt/core.h>

#include "harness/tests/support.hpp"
#include "reference/contract.hpp"

namespace opconform::testing {
namespace {

using ::testing::Contains;
using ::testing::Pair;

const std::string kShort = " --check '*/short' ";
const std::string kReports = " --json report.json --junit r.xml --html r.html";

class Scope : public Command {
 protected:
  // In the verdict, and so in every report, which also gives it at length.
  void expect_notice(const Ran& ran, const std::string& brief, const std::string& text) const {
    EXPECT_THAT(ran, Exits(0, "NOTE: "));
    EXPECT_THAT(field("/verdict"), HasSubstr(brief));
    for (const std::string& report :
         {ran.output, field("/notices"), read("r.xml"), read("r.html")}) {
      EXPECT_THAT(report, HasSubstr(text));
    }
  }
};

TEST_F(Scope, AGatesTypesDropNoOpWithoutData) {
  write("gate.toml", R"(backend = "backend.py"
python = "/usr/bin/python3"
effort = "quick"
dtypes = ["float32"]
ops = ["reduce_max", "partition_graph"])");
  EXPECT_THAT(run(""), Exits(1, "the backend lacks the op"));
  EXPECT_THAT(statuses(), Contains(Pair(HasSubstr("partition_graph/"), "unsupported")));
}

TEST_F(Scope, AnOpOrTypeOutsideTheGateIsWrongUsage) {
  add_to_gate("dtypes = 'float32'\n");
  EXPECT_THAT(run("--op reduce_max,reduce_sum"), Exits(2, "--op reduce_sum matches none"));
  EXPECT_THAT(run("--dtype float32,float16"), Exits(2, "--dtype float16 is none"));
}

TEST_F(Scope, ABackendCannotDeclareItsWayPastAContract) {
  const std::string backend =
      "--backend backend.py:Defects --op reduce_max --option has=views+flush "
      R"(--option 'contract={"strided": false, "subnormals": "flush"}')";
  expect_notice(run(backend + kReports), "the gate pins no contract", "the gate pins nothing");
  EXPECT_THAT(run(backend + " --contract subnormals=keep"),
              Exits(1, "subnormals=keep (declared flush)"));

  add_to_gate("[contract]\nstrided = true\n");
  EXPECT_THAT(run(backend + " --check '*/strided'"), Exits(1, "strided=true (declared false)"));
  const std::string replay = field("/checks/0/replay");
  EXPECT_THAT(shell(replay), Exits(1, "FAIL reduce_max/float32/strided"));
  EXPECT_THAT(shell(replay + " --contract strided=false"), Exits(1, "saved with views"));
}

TEST_F(Scope, InitPinsEveryKey) {
  ASSERT_THAT(shell("opconform init python mine && opconform init c other"), Exits(0));
  EXPECT_THAT(shell("opconform run --gate mine/gate.toml --python /usr/bin/python3 --effort quick "
                    "--check '*/float32/golden'"),
              AllOf(Exits(0), Not(Exits(0, "NOTE"))));
  for (const ContractKey& key : contract_keys()) {
    for (const char* gate : {"mine/gate.toml", "other/gate.toml"}) {
      if (key.weakens) continue;
      EXPECT_THAT(read(gate), HasSubstr(fmt::format("\n{} = ", key.name)));
    }
  }
}

TEST_F(Scope, AContractMayDifferByType) {
  const std::string backend =
      "--backend backend.py:Uneven --check 'reduce_max/*/subnormal' "
      R"(--option 'contract={"dtypes": {"float32": {"subnormals": "flush"}}}')";
  EXPECT_THAT(run(backend), Exits(0, "subnormals=flush in reduce_max/float32\n"));
  EXPECT_THAT(run(backend + " --option has=float16"), Exits(1, "FAIL reduce_max/float16/"));
}

TEST_F(Scope, TheOpSetIsTheFlagsElseTheGatesElseTheBackends) {
  const std::string newer = kShort + "--backend backend.py:Newer --python /usr/bin/python3 ";
  ASSERT_THAT(shell("opconform run --op reduce_max --json report.json" + newer), Exits(0));
  EXPECT_EQ(field("/opset"), "2");
  ASSERT_THAT(run(newer), Exits(0));
  EXPECT_EQ(field("/opset"), "1");
  EXPECT_THAT(run(kShort + "--opset 2"), Exits(0, "op set 2"));
  add_to_gate("opset = 2\n");
  EXPECT_THAT(run(kShort), Exits(0, "op set 2"));
}

TEST_F(Scope, TheVerdictSaysThatNoBackendWasNamed) {
  const std::string command = "opconform run --op reduce_max --effort quick" + kShort + kReports;
  expect_notice(shell(command), "gate.toml was NOT USED", "pass --gate gate.toml");
  remove(folder_ / "gate.toml");
  expect_notice(shell(command), "no backend was named", "name yours with --backend");
  EXPECT_THAT(shell(command + " --backend cpu").output, Not(HasSubstr("NOTE")));
}

TEST_F(Scope, TheVerdictSaysThatDeclinedCasesWereExcused) {
  expect_notice(shell("opconform run --backend backend.py:Defects --option has=declines --python "
                      "/usr/bin/python3 --effort quick --allow-unsupported" +
                      kShort + kReports),
                "excused declined cases in 1 check", "reduce_min/float32/short");
}

TEST_F(Scope, TheVerdictSaysThatAWholeOpIsWaived) {
  add_to_gate("[[waiver]]\nchecks = 'reduce_max/*'\nreason = 'all wrong'\n");
  expect_notice(run(kShort + "--option fault=shape" + kReports), "1 whole op waived",
                "every check of reduce_max is waived");
}

TEST_F(Scope, TheVerdictSaysThatMaxShapesLeftChecksNoCase) {
  expect_notice(shell("opconform run --backend cpu --op reduce_sum --dtype float32 --effort quick "
                      "--max-shapes 1" +
                      kReports),
                "--max-shapes left ", "with no case: reduce_sum/float32/");
}

TEST_F(Scope, ShardsOfDifferentBuildsMergeOnlyIfAllowed) {
  ASSERT_THAT(run(kShort + "--shard 1/2 --json 1.json"), Exits(0));
  write("backend.py", read("backend.py") + "# another build\n");
  ASSERT_THAT(run(kShort + "--shard 2/2 --json 2.json"), Exits(0));
  EXPECT_THAT(shell("opconform merge 1.json 2.json"), Exits(2, "different builds"));
  expect_notice(shell("opconform merge 1.json 2.json --allow-mixed-builds" + kReports),
                "the shards ran 2 builds", "no one build ran every check");
}

TEST_F(Scope, ReplayRefusesAFileThatExpectsAWrongResult) {
  const auto replay = [&](int expected) {
    write("case.json", fmt::format(R"({{"format": 1, "calls": [{{"op": "reduce_max", "args": {{
        "x": {{"dtype": "float32", "data": [1, 2]}}, "keepdim": false}},
        "expected": [{{"dtype": "float32", "shape": [], "data": [{}]}}]}}]}})",
                                   expected));
    return shell("opconform replay case.json --backend cpu");
  };
  EXPECT_THAT(replay(2), Exits(0, "PASS"));
  EXPECT_THAT(replay(7), Exits(2, "case.json: call 1: \"expected\" is wrong"));
}

}  // namespace
}  // namespace opconform::testing
