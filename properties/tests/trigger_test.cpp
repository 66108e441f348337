#include "properties/triggers/trigger.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

const char* const kStrided = R"({"strided": true})";

Case sum_of(const Shape& shape, Value dims, Value dtype = {}) {
  return {{{"reduce_sum",
            {{"x", Tensor(DType::kFloat32, shape)},
             {"dims", std::move(dims)},
             {"keepdim", false},
             {"dtype", std::move(dtype)}}}}};
}

bool holds(const char* condition, const Case& test) {
  return Condition::parse(condition).holds(Facts::of(test, {}));
}

bool has_nan(const Call& call) {
  return std::ranges::any_of(call.tensor("x").reals(), [](double x) { return std::isnan(x); });
}

// Gives one output too many where the predicate holds.
FunctionBackend wrong_when(bool (*predicate)(const Call&)) {
  return FunctionBackend([predicate](const Call& call) {
    std::vector<Tensor> outputs = reference_kernel(call);
    if (predicate(call)) outputs.emplace_back();
    return outputs;
  });
}

// Every case has all of a view, a NaN, a `dtype` and a long row, but the last, which is short.
Check crossed_check() {
  std::vector<Case> cases;
  for (const int64_t length : {300, 200, 3}) {
    Case& test = cases.emplace_back(sum_of({2, length}, IntList{1}, std::string("float32")));
    Tensor& x = test.calls[0].tensor("x");
    x.set_real(2, NAN);
    x.set_layout(Layout{{1, 2}});
  }
  const Contract contract = Declaration::parse(kStrided).contract_for("reduce_sum");
  return check_of_cases({&op_named("reduce_sum"), DType::kFloat32, contract}, "crossed", "", cases);
}

TEST(Conditions, AreDecidedFromTheCase) {
  Case test = sum_of({5, 4096}, IntList{-1}, std::string("float16"));
  for (const char* condition : {"n >= 4096", "rank >= 2", "elements >= 20480", "dtype given",
                                "dtype = *float16", "keepdim = false", "inner axis", "not view"}) {
    EXPECT_TRUE(holds(condition, test)) << condition;
  }
  for (const char* condition : {"n >= 4097", "nan", "view", "sequence", "not negative dim"}) {
    EXPECT_FALSE(holds(condition, test)) << condition;
  }
  test.calls[0].tensor("x").set_layout(Layout{{4096, 1}});
  EXPECT_FALSE(holds("view", test));
  test.calls[0].tensor("x").set_layout(Layout{{0, 1}});
  EXPECT_TRUE(holds("view", test) && holds("broadcast", test));
}

TEST(Conditions, AMistypedOneIsRefused) {
  for (const char* text : {"", "not", "nans", "n > 4", "n >= many", "n >= -1", "pseudo given",
                           "x = 1", "dtyp = float16", "n >= 99999999999999999999"}) {
    EXPECT_THROW(Condition::parse(text), UserError) << text;
  }
  EXPECT_EQ(Condition::parse("  NOT  Dtype=Float16 ").text(), "not dtype = float16");
}

TEST(Conditions, SomeGeneratedCaseMeetsEachNamedOne) {
  const Declaration all =
      Declaration::parse(R"({"strided": true, "any_strides": true, "validates": true})");
  std::set<std::string> met;
  for (const char* op :
       {"reduce_max", "spline_basis", "spline_weighting", "cluster_epoch", "conv", "add"}) {
    const Setting setting{
        &op_named(op),        std::string_view(op) == "add" ? DType::kInt64 : DType::kFloat32,
        all.contract_for(op), all_dtypes(),
        Effort::kQuick,       {},
        kLatestOpSet};
    for (const Check& check : checks_for(setting)) {
      for (int index = 0; index < check.count; ++index) {
        met.merge(Facts::of(generate_case(check, kDefaultSeed, index), all).statements);
      }
    }
  }
  for (const NamedCondition& condition : named_conditions()) {
    EXPECT_TRUE(met.contains(std::string(condition.name))) << condition.name;
  }
}

TEST(Triggers, HoldOnlyWhatTheFailureNeeds) {
  FunctionBackend backend =
      wrong_when([](const Call& call) { return has_nan(call) && call.tensor("x").size() >= 100; });
  const CheckResult result = run_check(crossed_check(), backend, Declaration::parse(kStrided), {});
  ASSERT_TRUE(result.failure && result.failure->trigger);
  EXPECT_THAT(texts_of(*result.failure->trigger),
              ElementsAre("nan", ::testing::StartsWith("n >=")));
}

TEST(Triggers, AreNotClaimedWithoutShrinking) {
  FunctionBackend backend = wrong_when(has_nan);
  const CheckResult result = run_check(crossed_check(), backend, {}, {.shrink = false});
  ASSERT_TRUE(result.failure);
  EXPECT_FALSE(result.failure->trigger);
}

TEST(Excuses, AnExcusedCaseStillTestsItsOtherChoices) {
  const SearchOptions options{.excuses = {{.when = {Condition::parse("view")}}}};
  const Declaration strided = Declaration::parse(kStrided);
  FunctionBackend known = wrong_when([](const Call& call) { return !!call.tensor("x").layout(); });
  const CheckResult excused = run_check(crossed_check(), known, strided, options);
  EXPECT_EQ(excused.outcome, Outcome::kPass);
  // The first as it was, and all three as dense copies.
  EXPECT_EQ(excused.excused.cases, 1);
  EXPECT_EQ(excused.cases, 4);

  FunctionBackend worse =
      wrong_when([](const Call& call) { return call.tensor("x").layout() || call.has("dtype"); });
  const CheckResult caught = run_check(crossed_check(), worse, strided, options);
  ASSERT_TRUE(caught.failure && caught.failure->trigger);
  EXPECT_THAT(texts_of(*caught.failure->trigger), ElementsAre("dtype given"));
}

TEST(Search, GoesOnToADefectWithAnotherTrigger) {
  FunctionBackend backend = wrong_when([](const Call& call) {
    const Tensor& x = call.tensor("x");
    return x.size() > 400 || (x.size() < 10 && has_nan(call) && call.has("dtype"));
  });
  const CheckResult result =
      run_check(crossed_check(), backend, Declaration::parse(kStrided), {.looks_further = true});
  ASSERT_EQ(result.further.size(), 1);
  EXPECT_THAT(texts_of(result.further[0].trigger.value()),
              UnorderedElementsAre("nan", "dtype given"));
}

}  // namespace
}  // namespace opconform::testing
