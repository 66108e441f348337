#include <fmt/core.h>

#include "harness/request/gate_file.hpp"
#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

// Added to gate.toml, it starts at line 5.
std::string waiver(const std::string& checks, const std::string& more = "") {
  return fmt::format("[[waiver]]\nchecks = {}\nreason = \"NaN is dropped\"\n{}\n", checks, more);
}

class Gate : public Command {
 protected:
  GateFile parse(const std::string& text) const {
    write("sub/gate.toml", text);
    return read_gate_file(folder_ / "sub/gate.toml");
  }
};

TEST_F(Gate, ThePrintedWaiverWorksUntilTheDefectIsMended) {
  const Ran red = run(kFour + "--option fault=nan");
  ASSERT_THAT(red, Exits(1, "[[waiver]]"));
  paste_waivers(red);
  EXPECT_THAT(run(kFour + "--option fault=nan --failures later"), Exits(0, "1 waived, 3 pass"));
  EXPECT_THAT(read("report.json"), Not(HasSubstr("shrunk_from")));
  EXPECT_FALSE(exists(folder_ / "later"));
  EXPECT_THAT(run(kFour + "--option fault=shape"), Exits(1, "FAIL reduce_max/float32/short"));
  EXPECT_THAT(run(kFour + "--junit report.xml"),
              AllOf(Exits(1, "gate.toml:7: "), Exits(1, "remove the [[waiver]] at line 6")));
  EXPECT_THAT(read("report.xml"), HasSubstr("failures=\"1\""));
}

TEST_F(Gate, EachGlobOfAWaiverIsJudgedByItself) {
  add_to_gate(waiver("[\n'reduce_max/*/special',\n'reduce_min/*/special',\n'reduce_mux/*']"));
  const Ran ran = run(kFour + "--option fault=nan");
  EXPECT_THAT(ran, Exits(1, "none fails; remove that name from line 8"));
  EXPECT_THAT(ran, Exits(1, "matches no check of this gate; remove that name from line 9"));
  EXPECT_THAT(ran, Exits(1, "2 waivers to mend"));
}

TEST_F(Gate, AnExpiredWaiverCoversNothing) {
  add_to_gate(waiver("'reduce_max/*/special'", "expires = 2020-02-29"));
  EXPECT_THAT(run(kFour + "--option fault=nan"), Exits(1, "expired on 2020-02-29"));
  EXPECT_EQ(statuses().at("reduce_max/float32/special"), "fail");
  EXPECT_THAT(run(kFour + "--op reduce_min"), Exits(0));
}

TEST_F(Gate, AWaiverIsNotStaleOnChecksThatWereLeftOut) {
  add_to_gate(waiver("'reduce_max/*'", "expires = 9999-01-01"));
  EXPECT_THAT(run("--check '*/short'"), Exits(0));
}

TEST_F(Gate, WaiversCoverCrashesTimeoutsAndMissingTypes) {
  add_to_gate("dtypes = ['float32', 'float16']\n");
  EXPECT_THAT(run("--check '*/short' --allow-unsupported"), Exits(1, "does not declare float16"));
  add_to_gate(waiver("['reduce_max/float32/special', '*/float16/*']"));
  EXPECT_THAT(run("--check '*/special' --option fault=crash"), Exits(0, "3 waived, 1 pass"));
  EXPECT_THAT(run("--check '*/special' --option fault=hang --timeout 2"),
              Exits(0, "3 waived, 1 pass"));
}

TEST_F(Gate, MergingShardsGivesTheUnshardedReport) {
  add_to_gate(waiver("'*/special'"));
  const std::string flags = kFour + "--option fault=shape ";
  ASSERT_THAT(run(flags), Exits(1));
  for (int i = 1; i <= 3; ++i) run(flags + fmt::format("--shard {0}/3 --json {0}.json", i));
  EXPECT_THAT(shell("opconform merge 3.json 1.json 2.json --json all.json"),
              Exits(1, "1 fail, 1 waived, 2 pass"));
  EXPECT_EQ(findings("all.json"), findings("report.json"));
}

TEST_F(Gate, MergeFindsAWaiverThatIsStaleAcrossShards) {
  add_to_gate(waiver("'*/special'"));
  for (int i = 1; i <= 2; ++i) {
    EXPECT_THAT(run(fmt::format("--check '*/special' --shard {0}/2 --json {0}.json", i)), Exits(0));
  }
  EXPECT_THAT(shell("opconform merge 1.json 2.json"), Exits(1, "is stale"));
}

TEST_F(Gate, MergeRefusesMissingDoubledMismatchedAndMalformedShards) {
  const std::string start =
      "opconform run --effort quick --op reduce_max --check '*/short' --shard ";
  for (const char* rest :
       {"1/2 --json 1.json", "2/2 --json 2.json", "2/2 --seed 7 --json seed.json",
        "2/3 --json third.json", "2/2 --op reduce_min --json more.json"}) {
    ASSERT_THAT(shell(start + rest), Exits(0));
  }
  ASSERT_THAT(
      shell("sed 's/\"pass\"/\"fine\"/' 2.json >status.json; head -c 900 2.json >cut.json; "
            "/usr/bin/python3 -c \"import json; r = json.load(open('2.json')); "
            "r['checks'].pop(); print(json.dumps(r))\" >short.json; truncate -s 40M big.json"),
      Exits(0));
  write("deep.json", "\n" + std::string(100'000, '['));
  EXPECT_THAT(shell("opconform merge 1.json 2.json"), Exits(0, "CONFORMS: 8 pass"));
  for (const auto& [second, message] : {
           std::pair{"", "missing: the report of shard 2/2"},
           {"1.json", "shard 1/2 is given twice"},
           {"seed.json", "differ in seed: '7' and '1'"},
           {"third.json", "differ in number of shards"},
           {"more.json", "differ in selection"},
           {"short.json", "has 4 checks, but the file holds 3"},
           {"status.json", "status.json: /checks/0/status: unknown status 'fine'"},
           {"cut.json", "cut.json: parse error at line"},
           {"deep.json", "deep.json: line 2, column 17: nested past the limit"},
           {"big.json", "big.json is past the limit"},
           {"2.json --json 2.json", "would overwrite"},
       }) {
    EXPECT_THAT(shell(std::string("opconform merge 1.json ") + second), Exits(2, message));
  }
}

TEST_F(Gate, PathsCountFromTheFile) {
  const Settings settings = parse("backend = 'b.py:Fast'\npython = 'env/bin/python'").settings;
  EXPECT_EQ(settings.backend, folder_ / "sub/b.py:Fast");
  EXPECT_EQ(settings.python, folder_ / "sub/env/bin/python");
  const Settings names = parse("backend = 'NumPy'\npython = 'python3.11'").settings;
  EXPECT_EQ(names.backend, "numpy");
  EXPECT_EQ(names.python, "python3.11");
}

TEST_F(Gate, AFileAsPeopleSaveItReadsTheSame) {
  const GateFile gate = parse(
      "\xEF\xBB\xBF"
      "Effort = ' Deep'\r\nDTypes = 'Float16, int32'\r\nmax-shapes = 4\r\n"
      "[Options]\r\nthreads = 2\r\n[[Waiver]]\r\nChecks = ' a/* '\r\nreason = 'r'\r\n"
      "expires = '2031-01-02'\r\nStatus = ' FAIL, Crash'\r\nWHEN = ['NaN ', 'N>=4096']\r\n"
      "[Contract]\r\nAccumulate = ' Storage'\r\n");
  EXPECT_EQ(gate.settings.contract.at(0).text(), "accumulate=storage");
  EXPECT_EQ(gate.waivers.at(0).excuse.outcomes, (std::vector{Outcome::kFail, Outcome::kCrash}));
  EXPECT_THAT(texts_of(gate.waivers.at(0).excuse.when), ::testing::ElementsAre("nan", "n >= 4096"));
  EXPECT_EQ(gate.settings.effort, Effort::kDeep);
  EXPECT_EQ(gate.settings.dtypes, (std::vector{DType::kFloat16, DType::kInt32}));
  EXPECT_EQ(gate.settings.max_shapes, 4);
  EXPECT_EQ(gate.settings.options.at("threads"), "2");
  EXPECT_EQ(gate.waivers.at(0).checks, "a/*");
  EXPECT_EQ(gate.waivers.at(0).expires, "2031-01-02");
}

TEST_F(Gate, ASettingMayBeAppendedBelowTheContract) {
  const Settings settings = parse("[contract]\nstrided = true\neffort = 'deep'").settings;
  EXPECT_EQ(settings.effort, Effort::kDeep);
  EXPECT_EQ(settings.contract.size(), 1);
}

TEST_F(Gate, AMalformedFileIsRefusedWithItsLine) {
  std::string dotted;
  for (int i = 0; i < 50'000; ++i) dotted += "a.";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"\nbackned = 'cpu'", "gate.toml:2: unknown key 'backned'"},
           {"ops = [\n'reduce_sum',\n'reduce_mux']",
            "gate.toml:3: ops: 'reduce_mux' matches no op"},
           {"ops = []", "gate.toml:1: ops is empty"},
           {"effort = 'quick'\nEFFORT = 'deep'", "effort is given twice"},
           {"profile = ['ipu']", "gate.toml:1: profile must be a string"},
           {"\n\nbackend = cpu", "gate.toml:3: "},
           {"\n[[waiver]]\nchecks = 'a'\nreason = ' '", "gate.toml:2: the waiver needs a reason"},
           {"[[waiver]]\nreason = 'r'", "gate.toml:1: the waiver needs checks"},
           {waiver("'a'", "expires = '01/02/2031'"), "gate.toml:4: expires must be a date"},
           {waiver("'a'", "expires = '2031-02-30'"), "gate.toml:4: expires must be a date"},
           {waiver("'a'", "until = 2031-01-01"), "gate.toml:4: unknown key 'until'"},
           {waiver("'a'", "status = 'wrong'"), "gate.toml:4: status: 'wrong' is none of fail"},
           {waiver("'a'", "when = ['nan', 'veiw']"), "gate.toml:4: when: unknown condition 'veiw'"},
           {waiver("'a'", "when = []"), "gate.toml:4: when is empty"},
           {waiver("'a'", "under = 'fast=true'"), "gate.toml:4: under: "},
           {waiver("'a'", "case = 'gone.json'"), "gate.toml:4: case: there is no file gone.json"},
           {"[contract]\naccumulate = 'half'", "gate.toml:2: below [contract]: "},
           {"[contract.ops.'nothing_*']\nstrided = true", "'nothing_*' matches no op"},
           {"seed = 1\n[contract]\nseed = 2", "gate.toml:3: seed is given twice"},
           {"[contract]\neffort = 'slow'", "gate.toml:2: effort: unknown effort"},
           {"opset = 99", "gate.toml:1: opset: '99' is no op set"},
           {"[options]\ndevice = 0\nops = 'reduce_sum'\n[options.more]",
            "gate.toml:4: each key below [options]"},
           {"# nothing", "gate.toml is empty"},
           {"ops = " + std::string(100'000, '['), "gate.toml:1: "},
           {dotted + "a = 1", "gate.toml:1: past the limit"},
           {std::string(1 << 20, '#'), "past the limit"},
       }) {
    write("gate.toml", text);
    EXPECT_THAT(run(""), Exits(2, message));
  }
}

}  // namespace
}  // namespace opconform::testing
