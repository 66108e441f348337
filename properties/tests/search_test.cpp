#include "properties/search/search.hpp"

#include <gmock/gmock.h>

#include <set>

#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Check weighting_check(const std::string& kind, std::string_view contract = "{}") {
  return check_named("spline_weighting", DType::kFloat32, kind, contract);
}

std::vector<Tensor> off_by_one(const Call& call) {
  std::vector<Tensor> outputs = reference_kernel(call);
  outputs[0].set_real(0, outputs[0].real(0) + 1);
  return outputs;
}

TEST(Search, ShrinksToTheSizeAtWhichAFaultBegins) {
  FunctionBackend backend([](const Call& call) {
    return call.tensor("x").extent(1) > 10 ? off_by_one(call) : reference_kernel(call);
  });
  const CheckResult result = run_check(weighting_check("exact"), backend, {}, {});
  ASSERT_EQ(result.outcome, Outcome::kFail);
  const Call& smallest = result.failure->smallest.calls.at(0);
  EXPECT_EQ(smallest.tensor("weight").shape(), (Shape{1, 11, 1}));
  EXPECT_EQ(smallest.tensor("basis").shape(), (Shape{1, 1}));
  EXPECT_THAT(describe(*result.failure), Contains(HasSubstr("out[0, 0] = 1, expected exactly 0")));
}

TEST(Search, KeepsTheLayoutThatAFaultNeedsAndNoOther) {
  FunctionBackend backend([](const Call& call) {
    return call.tensor("basis").layout() ? off_by_one(call) : reference_kernel(call);
  });
  const CheckResult result =
      run_check(weighting_check("strided", R"({"strided": true})"), backend, {}, {});
  ASSERT_TRUE(result.failure);
  const Call& smallest = result.failure->smallest.calls.at(0);
  EXPECT_TRUE(smallest.tensor("basis").layout());
  EXPECT_FALSE(smallest.tensor("x").layout());
}

// Wrong from its third call on.
class TiringBackend : public Backend {
 public:
  Reply call(const Call& call) override {
    return {Reply::Status::kAnswered, ++calls_ > 2 ? off_by_one(call) : reference_kernel(call)};
  }
  void reset() override { calls_ = 0; }

 private:
  int calls_ = 0;
};

TEST(Search, SavesTheEarlierCallsThatAFailureNeeds) {
  TiringBackend backend;
  const CheckResult result = run_check(weighting_check("exact"), backend, {}, {});
  ASSERT_TRUE(result.failure);
  const Case& saved = result.failure->smallest;
  EXPECT_EQ(saved.prelude.size(), 2);
  TiringBackend fresh;
  EXPECT_TRUE(judge(saved, run_case(saved, fresh), {}, Oracle::kPrecise).failed());
}

TEST(Search, SaysSoWhenAFailureDoesNotRepeat) {
  int calls = 0;
  FunctionBackend backend(
      [&](const Call& call) { return ++calls == 1 ? off_by_one(call) : reference_kernel(call); });
  const CheckResult result = run_check(weighting_check("precision"), backend, {}, {});
  ASSERT_EQ(result.outcome, Outcome::kFail);
  EXPECT_FALSE(result.failure->repeats);
}

TEST(Search, NamesTheDepartureThatExplainsAFailure) {
  FunctionBackend backend([](Call call) {
    call.tensor("x") = call.tensor("x").as(DType::kFloat16).as(DType::kFloat32);
    return reference_kernel(call);
  });
  const CheckResult result = run_check(weighting_check("precision"), backend, {}, {});
  ASSERT_TRUE(result.failure);
  EXPECT_THAT(result.failure->conforms_under, ElementsAre("operands=tf32"));
}

TEST(Search, StaysWithinMaxShapesWhileGeneratingAndShrinking) {
  for (const bool faulty : {false, true}) {
    std::set<std::vector<Shape>> shapes;
    FunctionBackend backend([&](const Call& call) {
      shapes.insert({call.tensor("weight").shape(), call.tensor("basis").shape()});
      return faulty ? off_by_one(call) : reference_kernel(call);
    });
    const Check check = weighting_check("exact");
    const CheckResult result = run_check(check, backend, {}, {.max_shapes = 3});
    EXPECT_EQ(shapes.size(), 3);
    EXPECT_EQ(result.cases, faulty ? 1 : check.count);
  }
}

TEST(Search, ABoundTooWideToRejectAnythingIsInconclusive) {
  const auto ones = [](const Shape& shape) {
    return Tensor::of_reals(DType::kFloat16, shape, std::vector<double>(element_count(shape), 1));
  };
  const Call call{"spline_weighting",
                  {{"x", ones({1, 5000})},
                   {"weight", ones({1, 5000, 1})},
                   {"basis", ones({1, 1})},
                   {"weight_index", Tensor(DType::kInt64, {1, 1})}}};
  FunctionBackend backend(reference_kernel);
  const Check check = check_of_cases({&op_named(call.op), DType::kFloat16}, "wide", "", {{{call}}});
  EXPECT_EQ(
      run_check(check, backend, Declaration::parse(R"({"accumulate": "storage"})"), {}).outcome,
      Outcome::kInconclusive);
  EXPECT_EQ(run_check(check, backend, {}, {}).outcome, Outcome::kPass);
}

TEST(Search, CasesDependOnTheSeedAndNothingElse) {
  const Check check = weighting_check("general");
  EXPECT_EQ(generate_case(check, 5, 3), generate_case(weighting_check("general"), 5, 3));
  EXPECT_NE(generate_case(check, 5, 3), generate_case(check, 6, 3));
}

}  // namespace
}  // namespace opconform::testing
