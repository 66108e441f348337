// A waiver names a defect, and hides no other.
#include <fmt/core.h>

#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

const std::string kNan = "when = ['nan', 'n >= 12']";

class Waivers : public Command {
 protected:
  Ran run_with(const std::string& defects, const std::string& flags = "") const {
    return run(fmt::format("--backend backend.py:Defects --option has={} {}", defects,
                           flags.empty() ? "--check 'reduce_max/*/special,*/strided'" : flags));
  }
  void waive(const std::string& keys, const char* checks = "reduce_max/*") const {
    add_to_gate(fmt::format("[[waiver]]\nchecks = '{}'\nreason = 'known'\n{}\n", checks, keys));
  }
};

TEST_F(Waivers, TwoDefectsOfOneOpAreShownAndWaivedApart) {
  const Ran red = run_with("views+nan");
  EXPECT_THAT(red, AllOf(Exits(1, "trigger: view"), Exits(1, "trigger: nan, n >= 12"),
                         Exits(1, "when = [\"nan\", \"n >= 12\"]\nstatus = \"fail\"\ncase = ")));
  paste_waivers(red);
  EXPECT_THAT(run_with("views+nan"), Exits(0, "2 waived"));
  EXPECT_THAT(run_with("views"), Exits(1, "special.json, no longer fails"));
}

TEST_F(Waivers, ADefectBesideAWaivedOneIsCaught) {
  waive(kNan);
  EXPECT_THAT(run_with("nan"), Exits(0, "1 waived"));
  EXPECT_GT(std::stoi(field("/checks/1/cases")), std::stoi(field("/checks/1/waived/cases")));
  EXPECT_THAT(run_with("nan+views"), Exits(1, "FAIL reduce_max/float32/strided"));
}

TEST_F(Waivers, AWaiverOfAWrongResultHidesNoCrash) {
  waive("status = 'fail'");
  EXPECT_THAT(run_with("nan"), Exits(0, "1 waived"));
  EXPECT_THAT(run_with("segfault"), Exits(1, "CRASH reduce_max/float32/special"));
  EXPECT_THAT(run_with("views+segfault"), Exits(1, "1 crash, 1 waived"));
}

TEST_F(Waivers, UnderWaivesOnlyWhatAWeakerContractAdmits) {
  waive("under = 'subnormals=flush'");
  EXPECT_THAT(run_with("flush", "--op reduce_max"), Exits(0, " waived"));
  EXPECT_THAT(run_with("flush+nan"), Exits(1, "FAIL reduce_max/float32/special"));
}

TEST_F(Waivers, AWitnessDecidesStalenessAtAnySeedAndInAnyShard) {
  paste_waivers(run_with("nan"));
  const std::string elsewhere = "--check 'reduce_max/*/short,*/empty' --seed 9 --shard 2/2";
  EXPECT_THAT(run_with("nan", elsewhere), Exits(0));
  EXPECT_THAT(run_with("none", elsewhere), Exits(1, "is stale: its case"));
  EXPECT_THAT(run_with("segfault", elsewhere), Exits(1, "whose status is crash"));
}

TEST_F(Waivers, WithoutAWitnessStalenessNeedsTheGatesOwnSeed) {
  waive(kNan, "reduce_max/*/special");
  EXPECT_THAT(run_with("none"), Exits(1, "none fails in that way"));
  EXPECT_THAT(run_with("none", "--check '*/special' --seed 2"), Exits(0));
}

TEST_F(Waivers, TriggersAndWitnessesSurviveAMerge) {
  waive(kNan);
  const std::string checks = "--check 'reduce_max/*/special,*/strided' ";
  ASSERT_THAT(run_with("nan+views", checks), Exits(1));
  for (int i = 1; i <= 2; ++i) {
    run_with("nan+views", checks + fmt::format("--shard {0}/2 --json {0}.json", i));
  }
  EXPECT_THAT(shell("opconform merge 1.json 2.json --json all.json"), Exits(1, "when = [\"view\""));
  EXPECT_EQ(findings("all.json"), findings("report.json"));
}

TEST_F(Waivers, AShardOfWaivedChecksIsGreen) {
  waive("", "reduce_max/*/special");
  for (int i = 1; i <= 2; ++i) {
    EXPECT_THAT(
        run_with("nan", fmt::format("--check '*/special' --shard {0}/2 --json {0}.json", i)),
        Exits(0));
  }
  EXPECT_THAT(shell("opconform merge 1.json 2.json"), Exits(0, "1 waived, 1 pass"));
}

TEST_F(Waivers, AStickyErrorFailsNoLaterCheck) {
  write("sticky.py", R"(
from backend import Defects
class Backend(Defects):
    def reduce_max(self, x, dims, keepdim, dtype):
        if self.stuck:
            raise RuntimeError("the device is in an error state")
        return super().reduce_max(x, dims, keepdim, dtype)
)");
  const std::string plain = read("gate.toml");
  for (const std::string& keys : {std::string(), kNan}) {
    write("gate.toml", plain);
    waive(keys, "reduce_max/*/special");
    EXPECT_THAT(run("--backend sticky.py --option has=nan+sticky "
                    "--check 'reduce_max/*/special,reduce_max/*/long,reduce_max/*/wide'"),
                Exits(0, "1 waived, 2 pass"));
  }
}

}  // namespace
}  // namespace opconform::testing
