// What the commands make of large cases. harness/worker/tests/large_test.cpp has the cases' own.
#include <fmt/core.h>

#include "golden/format/case_file.hpp"
#include "harness/run/schedule.hpp"
#include "harness/system/text.hpp"
#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

std::string wrapping(const std::string& extension) {
  return " --backend " + shell_quoted(std::filesystem::absolute("tests/wrapping" + extension)) +
         " --python /usr/bin/python3";
}

std::string case_with(const std::string& recipe, const std::string& op = "flip") {
  return fmt::format(R"({{"format": 1, "calls": [{{"op": "{}", "recipe": "{}"}}]}})", op, recipe);
}

TEST_F(Command, LargeTakesTheNarrowestSelectedType) {
  const std::string list = "opconform list --large --check '*/large' --op add,softmax,cast";
  EXPECT_THAT(shell(list + " | cut -d ' ' -f 1").output,
              "softmax/float16/large\nadd/uint8/large\ncast/float32/large\ncast/uint8/large\n");
  EXPECT_THAT(shell(list + " --dtype float64,float32 | cut -d ' ' -f 1").output,
              "softmax/float32/large\nadd/float32/large\ncast/float32/large\ncast/float64/large\n");
  EXPECT_THAT(shell("opconform export out --large"), Exits(2, "--large"));
}

TEST_F(Command, ALargeCaseIsSavedAsItsRecipeAndReplays) {
  const CaseFile typed = parse_case_file(case_with(" Vector UINT8  parts = 20 seed=7"), "typed");
  write("case.json", to_json(typed));
  EXPECT_THAT(read("case.json"), HasSubstr(R"("recipe": "vector uint8 parts=20 seed=7")"));
  EXPECT_LT(read("case.json").size(), 200);
  const std::string replay = "opconform replay case.json" + wrapping(".so");
  EXPECT_THAT(shell(replay), Exits(0, "PASS"));
  EXPECT_THAT(shell(replay + " --option fault=one --option bits=18"),
              AllOf(Exits(1, "x: uint8 [328220]"), Exits(1, "out[262149] = 0, expected")));
  write("case.json", case_with("vector uint8 parts=20 seed=7", "gather"));
  EXPECT_THAT(shell(replay + " --contract index=int32"), Exits(1, "needs int64 indices"));
}

TEST_F(Command, ABadRecipeIsRefused) {
  for (const auto& [recipe, why] : std::map<std::string, std::string>{
           {"vector uint8", "a recipe is 'SCHEME TYPE parts=N seed=N'"},
           {"rows uint8 parts=20 seed=1", "flip has no scheme 'rows'; it has vector"},
           {"vector bool parts=20 seed=1", "takes no bool"},
           {"vector uint8 parts=99999999 seed=1", "parts must be from 16 to 1048576"},
           {"vector uint8 parts=20 seed=-1", "'-1' is not a whole number"}}) {
    write("case.json", case_with(recipe));
    EXPECT_THAT(shell("opconform replay case.json"), Exits(2, why));
  }
}

TEST_F(Command, ACaseThatMemoryCannotHoldIsReportedAsNotRun) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's own memory is past any limit";
#endif
  write("gate.toml", R"(opset = 2
ops = ["flip"]
dtypes = ["uint8"]
[[waiver]]
checks = ["flip/uint8/large"]
reason = "It is not stale, since the check did not run."
)");
  for (const char* extension : {".so", ".py"}) {
    const Ran ran = shell(
        "ulimit -d 2000000; opconform run --gate gate.toml --large --check "
        "'*/large' --json report.json --junit report.xml" +
        wrapping(extension));
    EXPECT_THAT(ran, Exits(1, "1 large case not run for lack of memory"));
    EXPECT_THAT(ran.output, AllOf(HasSubstr("it needs 9.1 GiB"), Not(HasSubstr("stale"))));
    EXPECT_EQ(statuses(), (Statuses{{"flip/uint8/large", "inconclusive"}}));
    EXPECT_THAT(read("report.xml"), AllOf(HasSubstr("<skipped"), HasSubstr("not run: 'vector'")));
  }
  EXPECT_THAT(shell("opconform merge report.json"), Exits(1, "1 large case not run"));
}

TEST(LargeCheck, IsNoPassIfOneOfItsCasesWasNotRun) {
  CheckRecord record;
  record_result(record, {.outcome = Outcome::kPass, .cases = 2, .not_run = {"not run"}}, {});
  EXPECT_EQ(record.status, Status::kInconclusive);
  EXPECT_EQ(record.cause, kNotRun);
}

TEST_F(Command, AWaiverOfALargeCheckIsInOrderWithoutTheFlag) {
  const auto with_waiver = [&](const std::string& name) {
    add_to_gate(fmt::format("[[waiver]]\nchecks = [\"{}\"]\nreason = \"r\"\n", name));
    return run("--check reduce_max/float32/axes");
  };
  EXPECT_THAT(with_waiver("reduce_max/float32/large"), Exits(0));
  EXPECT_THAT(with_waiver("reduce_min/float32/large"), Exits(1, "matches no check"));
}

TEST(LargeCase, HasItsFullSizeInAWaiversConditions) {
  const Case test =
      parse_case_file(case_with("columns uint8 parts=300000 seed=1", "reduce_sum"), "typed").test;
  const Facts facts = Facts::of(test, {});
  EXPECT_TRUE(Condition::parse("elements >= 4294967296").holds(facts));
  EXPECT_EQ(facts.sizes.at("n"), 300000);
}

}  // namespace
}  // namespace opconform::testing
