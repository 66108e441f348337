// What changed between two reports.
#include <fmt/core.h>

#include "harness/compare/comparison.hpp"
#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

class Comparing : public Command {
 protected:
  void report(const std::string& name, const std::string& flags) const {
    run(fmt::format("--check '*/short,*/special' --json {} {}", name, flags));
  }
  Ran compare(const std::string& words) const { return shell("opconform compare " + words); }
};

Report run_with(const std::vector<std::pair<Status, double>>& results) {
  Report report{.effort = "quick"};
  for (const auto& [status, share] : results) {
    report.checks.push_back({.name = fmt::format("exp/float32/k{}", report.checks.size()),
                             .op = "exp",
                             .status = status,
                             .cases = 1,
                             .worst_share = share});
  }
  return report;
}

TEST_F(Comparing, OnlyACheckThatNoLongerPassesIsARegression) {
  report("good.json", "");
  report("bad.json", "--option fault=nan");
  EXPECT_THAT(compare("good.json bad.json --markdown pr.md"),
              AllOf(Exits(1, "BROKE (1)\n  reduce_max/float32/special: pass -> fail\n"),
                    Exits(1, "replay: "), Exits(1, "the runs also differ in options")));
  EXPECT_THAT(read("pr.md"), HasSubstr("### Broke (1)\n\n- `reduce_max/float32/special`: pass"));
  EXPECT_EQ(compare("good.json bad.json --markdown -").output, read("pr.md"));
  EXPECT_THAT(compare("bad.json good.json"), Exits(0, "NO REGRESSION: 1 mended"));
  EXPECT_THAT(compare("bad.json bad.json"), Exits(0, "no status changed"));
}

TEST_F(Comparing, APassThatVanishesIsARegression) {
  report("all.json", "");
  report("half.json", "--op reduce_min");
  report("none.json", "--backend absent.py");
  EXPECT_THAT(compare("all.json half.json"), Exits(1, "REGRESSED: 2 vanished"));
  EXPECT_THAT(compare("half.json all.json"), Exits(0, "NO REGRESSION: 2 new"));
  EXPECT_THAT(compare("all.json none.json"), Exits(1, "the new run is incomplete: cannot load"));
  EXPECT_THAT(compare("none.json all.json"), Exits(2, "none.json holds no check"));
  EXPECT_THAT(compare("all.json gate.toml"), Exits(2, "gate.toml: "));
  EXPECT_THAT(compare("all.json half.json --markdown all.json"), Exits(2, "would overwrite"));
}

TEST(Comparison, AWaiverOrAnInconclusiveCheckIsNoPass) {
  using enum Status;
  const Report passed = run_with({{kPass, 0}});
  for (const Status status : {kInconclusive, kWaived, kUnsupported, kFail, kTimeout, kCrash}) {
    EXPECT_EQ(compare(passed, run_with({{status, 0}})).verdict(), "REGRESSED: 1 broke");
  }
  const Report waived = run_with({{kWaived, 0}});
  const Report failed = run_with({{kFail, 0}});
  EXPECT_EQ(compare(waived, failed).verdict(), "REGRESSED: 1 broke");
  EXPECT_EQ(compare(failed, waived).verdict(), "NO REGRESSION: 1 changed otherwise");
  EXPECT_EQ(compare(run_with({{kFail, 0}, {kFail, 0}}), run_with({{kCrash, 0}})).verdict(),
            "NO REGRESSION: 1 vanished, 1 changed otherwise");
}

TEST(Comparison, ListsTheErrorsThatGrewMostFirst) {
  constexpr Status kPass = Status::kPass;
  Report before = run_with({{kPass, 0.4}, {kPass, 0.1}, {kPass, 0.5}, {kPass, 0.5}, {kPass, 0}});
  Report after = run_with({{kPass, 0.8}, {kPass, 0.5}, {kPass, 0.50001}, {kPass, 0.2}, {kPass, 0}});
  before.checks[4].errors.by_binade[0] = {1, {1.5}};
  after.checks[4].errors.by_binade[0] = {1.5, {1.25}};
  const RunComparison comparison = compare(before, after);
  EXPECT_FALSE(comparison.regressed);
  EXPECT_THAT(to_markdown(comparison), HasSubstr("### Error grew (3)\n\n"
                                                 "- `exp/float32/k1`: 0.1 -> 0.5 of the bound\n"
                                                 "- `exp/float32/k0`: 0.4 -> 0.8 of the bound\n"
                                                 "- `exp/float32/k4`: 1 -> 1.5 last places\n"));
}

TEST(Comparison, MarkdownKeepsABackendsTextAsTextAndFitsAComment) {
  const Report before = run_with({5000, {Status::kPass, 0}});
  Report after = run_with({5000, {Status::kFail, 0}});
  after.backend_name = "`@all` <b>\n# x";
  for (CheckRecord& check : after.checks) check.lines = {"```", "<img>\n```"};
  const std::string text = to_markdown(compare(before, after));
  EXPECT_THAT(text, HasSubstr("- New: `` `@all` <b>\\x0a# x, quick effort, seed 0 ``\n"));
  EXPECT_THAT(text, HasSubstr("  ````text\n  ```\n  <img>\\x0a```\n  ````\n"));
  EXPECT_THAT(text, ::testing::EndsWith(" more\n"));
  EXPECT_LT(text.size(), 65'536 / 6);
}

}  // namespace
}  // namespace opconform::testing
