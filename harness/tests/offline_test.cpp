#include <fmt/core.h>

#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

class Offline : public Command {
 protected:
  void SetUp() override {
    ASSERT_THAT(shell("opconform export cases --op reduce_max,reduce_min --dtype float32" + kFour),
                Exits(0, "of 4 checks"));
  }

  void answer(const std::string& fault) const {
    write("answer.py", fmt::format(R"(
from pathlib import Path
import opconform_cases
from backend import Backend
for path in Path("cases").rglob("*.json"):
    case = opconform_cases.load(path)
    for call in case.calls:
        call.answer(getattr(Backend("{}"), call.op)(**call.args))
    case.save()
)",
                                   fault));
    ASSERT_THAT(shell(fmt::format("PYTHONPATH='{}' /usr/bin/python3 -B answer.py",
                                  std::filesystem::absolute("share/opconform/helpers").string())),
                Exits(0));
  }
};

TEST_F(Offline, OnlyRightOutputsForEveryExportedCasePass) {
  const std::string verify = "opconform verify cases --json report.json";
  EXPECT_THAT(shell(verify), Exits(1, "no outputs were given"));
  answer("");
  EXPECT_THAT(shell(verify), Exits(0, "CONFORMS: 4 pass"));
  EXPECT_THAT(shell("opconform export cases"), Exits(2, "overwrites nothing"));
  EXPECT_THAT(shell(verify + " --profile ipu"), Exits(2, "not exported with the profile"));
  EXPECT_THAT(shell(verify + " --gate gate.toml"), Exits(1, "not in the export"));

  const std::string second = "cases/reduce_max/float32-short-0002.json";
  write(second, read("cases/reduce_max/float32-short-0001.json"));
  EXPECT_THAT(shell(verify), Exits(1, "not those that were exported"));
  remove(folder_ / second);
  EXPECT_THAT(shell(verify), Exits(1, "file is missing"));
  write(second, "[");
  EXPECT_THAT(shell(verify), Exits(2, second));
  remove(folder_ / "cases/MANIFEST");
  EXPECT_THAT(shell(verify), Exits(2, "cases/MANIFEST"));
}

TEST_F(Offline, AnExportOutlivesAChangeOfItsGenerators) {
  answer("");
  // Another seed gives other cases, as another version may.
  ASSERT_THAT(shell(R"(sed -i 's/"seed": 1/"seed": 2/' cases/MANIFEST)"), Exits(0));
  EXPECT_THAT(shell("opconform verify cases"),
              AllOf(Exits(0, "seed 2"), Not(Exits(0, "not compared"))));
  ASSERT_THAT(shell(R"(sed -i 's|min/float32/short|min/float32/later|' cases/MANIFEST)"), Exits(0));
  EXPECT_THAT(shell("opconform verify cases"), Exits(2, "that this version"));
}

TEST_F(Offline, AWrongOutputFailsUnlessItIsWaived) {
  answer("nan");
  EXPECT_THAT(shell("opconform verify cases"), Exits(1, "FAIL reduce_max/float32/special"));
  add_to_gate("[[waiver]]\nchecks = 'reduce_max/*'\nwhen = 'nan'\nreason = 'NaN is dropped'\n");
  EXPECT_THAT(shell("opconform verify cases --gate gate.toml" + kFour),
              Exits(0, "1 waived, 3 pass"));
}

TEST_F(Offline, AGateIsVerifiedWholeAndWithItsOwnSeedAndContract) {
  answer("");
  const std::string verify = "opconform verify cases --gate other.toml";
  const auto with = [&](const std::string& gate, const std::string& flags = kFour) {
    write("other.toml", gate);
    return shell(verify + flags);
  };
  const std::string both = "ops = 'reduce_max, reduce_min'\n";
  EXPECT_THAT(with(both), Exits(0, "exported at quick effort"));
  EXPECT_THAT(with(both + "seed = 5"), Exits(2, "they have 1, not 5"));
  EXPECT_THAT(with(both + "seed = 5", kFour + "--seed 1"), Exits(0));
  EXPECT_THAT(with(both + "effort = 'standard'"), Exits(2, "they have quick, not standard"));
  EXPECT_THAT(with(both + "[contract]\nstrided = true"), Exits(2, "not strided=true"));
  EXPECT_THAT(with("timeout = 9"), Exits(1, "not in the export"));
  EXPECT_THAT(with("timeout = 9", kFour + "--allow-unsupported"), Exits(1, "not in the export"));
  EXPECT_THAT(with(both + "dtypes = 'float32, float16'"), Exits(1, "not in the export"));

  ASSERT_THAT(shell("opconform export seeded --seed 2 --op reduce_max" + kFour), Exits(0));
  EXPECT_THAT(shell("opconform verify seeded --gate gate.toml"), Exits(2, "they have 2, not 1"));
}

TEST_F(Offline, NoReportReplacesAFileOfTheExport) {
  for (const char* file : {"cases/MANIFEST", "cases/reduce_max/float32-short-0001.json"}) {
    const std::string before = read(file);
    EXPECT_THAT(shell(std::string("opconform verify cases --json ") + file),
                Exits(2, "would overwrite"));
    EXPECT_EQ(read(file), before);
  }
}

TEST_F(Offline, AnExportTakesTheContractOfTheGatesBackend) {
  const std::string ops = "python = '/usr/bin/python3'\nops = 'reduce_max'\n";
  write("weak.toml", ops + "backend = 'backend.py:Weak'");
  ASSERT_THAT(shell("opconform export weak --gate weak.toml --check '*/strided'"), Exits(0));
  EXPECT_EQ(field("/contract/subnormals", "weak/MANIFEST"), "flush");

  write("far.toml", ops + "backend = 'on_the_device.so'\n");
  EXPECT_THAT(shell("opconform export far --gate far.toml" + kFour),
              Exits(3, "its contract is needed"));
  EXPECT_THAT(shell("opconform export far --gate far.toml --profile ieee" + kFour),
              Exits(0, "only the profile and the gate's [contract] count"));
}

}  // namespace
}  // namespace opconform::testing
