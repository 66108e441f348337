#include "properties/spline/judge.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "properties/generate/draw.hpp"
#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

constexpr DType kHalf = DType::kFloat16;
constexpr DType kSingle = DType::kFloat32;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor row(DType dtype, const std::vector<double>& values) {
  return Tensor::of_reals(dtype, {1, std::ssize(values)}, values);
}

// out = sum of x[i] * weight[i]
Call dot(DType dtype, const std::vector<double>& x, const std::vector<double>& weight) {
  return {"spline_weighting",
          {{"x", row(dtype, x)},
           {"weight", Tensor::of_reals(dtype, {1, std::ssize(x), 1}, weight)},
           {"basis", row(dtype, {1})},
           {"weight_index", Tensor(DType::kInt64, {1, 1})}}};
}

Outcome outcome_of(const Call& call, double result, std::string_view contract = "{}") {
  return judge_outputs(call, {row(call.tensor("x").dtype(), {result})}, contract).outcome;
}

float pairwise(std::span<const float> terms) {
  if (terms.size() == 1) return terms[0];
  return pairwise(terms.first(terms.size() / 2)) + pairwise(terms.subspan(terms.size() / 2));
}

TEST(SplineJudge, AnyOrderPassesAndOneTermLostInAMillionFails) {
  Stream stream(1);
  for (const size_t length : {1, 2, 37, 4099, 1'000'000}) {
    for (const bool whole : {false, true}) {
      std::vector<float> terms(length);
      for (float& term : terms)
        term = static_cast<float>(stream.sign() * (whole ? 3 : stream.unit()));
      const Call call = dot(kSingle, {terms.begin(), terms.end()}, std::vector<double>(length, 1));
      EXPECT_EQ(outcome_of(call, std::accumulate(terms.begin(), terms.end(), 0.0F)),
                Outcome::kPass);
      EXPECT_EQ(outcome_of(call, std::accumulate(terms.rbegin(), terms.rend(), 0.0F)),
                Outcome::kPass);
      EXPECT_EQ(outcome_of(call, std::accumulate(terms.begin(), terms.end(), 0.0)), Outcome::kPass);
      EXPECT_EQ(outcome_of(call, pairwise(terms)), Outcome::kPass);
      if (whole) {
        EXPECT_EQ(outcome_of(call, pairwise(terms) - terms.back()), Outcome::kFail);
      }
    }
  }
}

TEST(SplineJudge, EachWeakerValueAdmitsWhatItNamesAndIeeeDoesNot) {
  struct Row {
    const char* contract;
    Call call;
    double result;
  };
  const double near_one = 1 + 0x1p-10;
  const std::vector<Row> rows{
      {R"({"accumulate": "storage"})", dot(kHalf, {2048, 1, 1}, {1, 1, 1}), 2048},
      {R"({"arithmetic": "storage"})", dot(kHalf, {near_one, -1}, {near_one, 1 + 0x1p-9}), 0},
      {R"({"operands": "tf32"})", dot(kSingle, {1 + 0x1p-12}, {1}), 1},
      {R"({"operands": "bfloat16"})", dot(kSingle, {1 + 0x1p-8}, {1}), 1},
      {R"({"rounding": "toward_zero"})", dot(kHalf, {2048, 1.5}, {1, 1}), 2048},
      {R"({"rounding": "stochastic"})", dot(kHalf, {2048, 0.5}, {1, 1}), 2050},
      {R"({"subnormals": "flush"})", dot(kHalf, {0x1p-20}, {1024}), 0},
      {R"({"subnormals": "flush_float32"})", dot(kSingle, {0x1p-140}, {0x1p30}), 0},
      {R"({"overflow": "saturate"})", dot(kHalf, {60000}, {2}), 65504},
      {R"({"overflow": "nan"})", dot(kHalf, {60000}, {2}), kNan}};
  for (const auto& [contract, call, result] : rows) {
    EXPECT_EQ(outcome_of(call, result), Outcome::kFail) << contract;
    EXPECT_LE(outcome_of(call, result, contract), Outcome::kPass) << contract;
    EXPECT_EQ(outcome_of(call, -7, contract), Outcome::kFail) << contract;
  }
}

TEST(SplineJudge, NonFiniteValuesMustArriveUnlessTheyMeetAZero) {
  EXPECT_EQ(outcome_of(dot(kSingle, {kNan, 1}, {1, 1}), kNan), Outcome::kPass);
  EXPECT_EQ(outcome_of(dot(kSingle, {kNan, 1}, {1, 1}), 1), Outcome::kFail);
  EXPECT_EQ(outcome_of(dot(kSingle, {HUGE_VAL, 1}, {-1, 1}), -HUGE_VAL), Outcome::kPass);
  EXPECT_EQ(outcome_of(dot(kSingle, {HUGE_VAL, 1}, {-1, 1}), HUGE_VAL), Outcome::kFail);
  EXPECT_EQ(outcome_of(dot(kSingle, {HUGE_VAL, 1}, {0, 1}), kNan), Outcome::kPass);
  EXPECT_EQ(outcome_of(dot(kSingle, {HUGE_VAL, 1}, {0, 1}), 1), Outcome::kPass);
  EXPECT_EQ(outcome_of(dot(kSingle, {HUGE_VAL, 1}, {0, 1}), 2), Outcome::kFail);
}

Call linear_basis(double pseudo, int64_t size) {
  return {"spline_basis",
          {{"pseudo", row(kSingle, {pseudo})},
           {"kernel_size", Tensor::of_integers(DType::kInt64, {1}, {size})},
           {"is_open_spline", Tensor::of_integers(DType::kUInt8, {1}, {1})},
           {"degree", int64_t{1}}}};
}

Outcome basis_outcome(const Call& call, const std::vector<double>& basis,
                      const std::vector<int64_t>& index) {
  return judge_outputs(call,
                       {row(kSingle, basis), Tensor::of_integers(DType::kInt64, {1, 2}, index)})
      .outcome;
}

TEST(SplineJudge, EitherCellIsRightAtAKnotIfBasisAndIndexAgree) {
  // In float32, 0.7 times 10 is just below 7 and rounds to it.
  for (const auto& [call, knot] :
       {std::pair(linear_basis(0.5, 5), 2), std::pair(linear_basis(0.7, 11), 7)}) {
    EXPECT_EQ(basis_outcome(call, {1, 0}, {knot, knot + 1}), Outcome::kPass);
    EXPECT_EQ(basis_outcome(call, {0, 1}, {knot - 1, knot}), Outcome::kPass);
    EXPECT_EQ(basis_outcome(call, {1, 0}, {knot - 1, knot}), Outcome::kFail);
    EXPECT_EQ(basis_outcome(call, {0, 1}, {knot + 1, knot}), Outcome::kFail);
  }
}

TEST(SplineJudge, BothSlopesAreRightAtOneAndTheirMeanIsNot) {
  Call call = linear_basis(1, 5);
  call.op = "spline_conv_backward";
  call.args = {{"grad_out", row(kSingle, {1})},
               {"x", row(kSingle, {1})},
               {"edge_index", Tensor(DType::kInt64, {2, 1})},
               call.args[0],
               {"weight", Tensor::of_reals(kSingle, {5, 1, 1}, {1, 2, 4, 8, 16})},
               call.args[1],
               call.args[2],
               call.args[3],
               {"norm", true},
               {"root_weight", None{}},
               {"bias", None{}}};
  std::vector<Tensor> outputs = reference_kernel(call);
  for (const auto& [slope, expected] :
       {std::pair(-60, Outcome::kPass), std::pair(32, Outcome::kPass),
        std::pair(-14, Outcome::kFail)}) {
    outputs[1] = row(kSingle, {static_cast<double>(slope)});
    EXPECT_EQ(judge_outputs(call, outputs).outcome, expected) << slope;
  }
}

class SplineOp : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Splines, SplineOp,
                         ::testing::Values("spline_basis", "spline_basis_backward",
                                           "spline_weighting", "spline_weighting_backward_x",
                                           "spline_weighting_backward_weight",
                                           "spline_weighting_backward_basis", "spline_conv",
                                           "spline_conv_backward"),
                         [](const auto& info) { return info.param; });

// Walks one element outward, a last place at a time, from just inside its interval to past its end.
TEST_P(SplineOp, BothOraclesAgreeAtTheVeryEndsOfAnInterval) {
  for (const DType dtype : real_dtypes()) {
    const Check check = check_named(GetParam(), dtype, "precision");
    int rejections = 0;
    for (int index = 0; index < check.count; ++index) {
      const Call call = generate_case(check, 1, index).calls[0];
      std::vector<Tensor> outputs = reference_kernel(call);
      const Interval interval =
          spline::judge_call(call, outputs, {}, Tier::kPrecise).results[0].intervals()[0];
      const double side = index % 2 == 0 ? 1 : -1;
      double outward = round_to(dtype, side * interval.centre + interval.radius, Direction::kDown);
      for (int step = 0; step < 4; ++step, outward = next_above(dtype, outward)) {
        outputs[0].set_real(0, side * outward);
        const Outcome precise = judge_outputs(call, outputs, "{}", Oracle::kPrecise).outcome;
        EXPECT_EQ(judge_outputs(call, outputs, "{}", Oracle::kAuto).outcome, precise);
        rejections += precise == Outcome::kFail;
      }
    }
    EXPECT_GT(rejections, 0);
    EXPECT_LT(rejections, 4 * check.count);
  }
}

TEST_P(SplineOp, TheReferenceKeepsEveryLawAndAWrongResultBreaksIt) {
  const Op& op = op_named(GetParam());
  int laws = 0;
  for (const Check& check : checks_for({&op,
                                        kSingle,
                                        {},
                                        all_dtypes(),
                                        Effort::kStandard,
                                        {"spline_weighting", "spline_conv"}})) {
    if (check.count > 6) continue;
    const Case test = generate_case(check, 1, 0);
    if (test.law.empty()) continue;
    ++laws;
    FunctionBackend reference(reference_kernel);
    EXPECT_EQ(run_check(check, reference, {}, {}).outcome, Outcome::kPass) << check.name();
    std::vector<Reply> replies = run_case(test, reference);
    Tensor& result = replies.back().outputs[0];
    for (int64_t i = 0; i < result.size(); ++i) result.set_real(i, 3 * result.real(i) + 1);
    EXPECT_TRUE(law_named(test.law).judge(test, replies, {}).failed()) << check.name();
  }
  EXPECT_EQ(laws > 0, op.name != "spline_basis_backward");
}

}  // namespace
}  // namespace opconform::testing
