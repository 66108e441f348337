#include <gmock/gmock.h>

#include "properties/reduction/tests/machine.hpp"

namespace opconform::reduction {
namespace {

using enum DType;
using opconform::testing::judge_outputs;

Tensor vector_of(DType dtype, const std::vector<double>& values) {
  return Tensor::of_reals(dtype, {std::ssize(values)}, values);
}

Tensor random_vector(DType real, int64_t length, double low, uint64_t seed = 1) {
  Stream stream(seed);
  std::vector<double> values(length);
  for (double& value : values) value = low + stream.unit();
  return vector_of(real, values);
}

Outcome outcome_of(const Call& call, double given, std::string_view contract = "{}",
                   Oracle oracle = Oracle::kAuto) {
  const DType result = reduction_of(call, kInt64).result;
  return judge_outputs(call, {Tensor::of_reals(result, {}, {given})}, contract, oracle).outcome;
}

bool admits(const Call& call, double given, std::string_view contract = "{}") {
  return outcome_of(call, given, contract) <= Outcome::kPass;
}

Call sum_of(DType input, const std::vector<double>& values, const char* dtype = nullptr) {
  return call_of("reduce_sum", vector_of(input, values), {},
                 dtype == nullptr ? Value{} : std::string(dtype));
}

TEST(ReductionBounds, EveryOrderPassesAtLengthsUpToAMillion) {
  const std::vector<Machine> machines{{Order::kSequential},
                                      {Order::kReversed},
                                      {Order::kPairwise},
                                      {Order::kKahan},
                                      {.float64_inside = true}};
  for (Machine machine : machines) {
    for (const int64_t length : {2, 3, 4, 100, 4099, 1'000'000}) {
      const Call call = call_of("reduce_sum", random_vector(kFloat32, length, 0));
      EXPECT_EQ(judge_outputs(call, machine(call)).outcome, Outcome::kPass) << length;
    }
  }
}

TEST(ReductionBounds, OneTermDroppedFromAMillionFails) {
  for (const DType real : real_dtypes()) {
    const Check check = testing::check_named("reduce_sum", real, "long", "{}", Effort::kStandard);
    Call call = generate_case(check, kDefaultSeed, 6).calls[0];
    ASSERT_GE(reduction_of(call, kInt64).grouping.length(), 1'000'000);
    const Call whole = call;
    call.tensor("x").set_real(654'321, 0);
    const Tensor dropped = Machine{.float64_inside = true}(call)[0];
    EXPECT_EQ(judge_outputs(whole, {dropped}).outcome, Outcome::kFail) << name_of(real);
  }
}

TEST(ReductionBounds, BothOraclesAgreeAtTheEdgesOfAnInterval) {
  for (const DType real : {kFloat32, kFloat64}) {
    for (uint64_t seed = 0; seed < 24; ++seed) {
      const Tensor x = random_vector(real, 2 + seed % 7, seed % 2 == 0 ? 0 : -0.25, seed);
      const Call call = call_of(seed % 3 == 0 ? "reduce_mean" : "reduce_sum", x);
      for (const auto step : {next_above, next_below}) {
        double value = testing::reference_kernel(call)[0].real(0);
        Outcome outcome = Outcome::kPass;
        for (int places = 0; outcome == Outcome::kPass; ++places, value = step(real, value)) {
          outcome = outcome_of(call, value, "{}", Oracle::kPrecise);
          ASSERT_EQ(outcome_of(call, value), outcome);
          ASSERT_LT(places, 1000);
        }
      }
    }
  }
}

TEST(ReductionBounds, AnExactSumHasOneRightValue) {
  const Call ones = sum_of(kFloat16, std::vector<double>(2050, 1));
  EXPECT_TRUE(admits(ones, 2050));
  EXPECT_FALSE(admits(ones, 2048));
  EXPECT_FALSE(admits(ones, 2052));
  EXPECT_EQ(outcome_of(ones, 2048, R"({"accumulate": "storage"})"), Outcome::kPass);
  EXPECT_FALSE(admits(ones, 2000, R"({"accumulate": "storage"})"));
}

TEST(ReductionBounds, ASlackBoundIsInconclusive) {
  const Call ones = sum_of(kFloat16, std::vector<double>(9000, 1));
  EXPECT_EQ(outcome_of(ones, 2048, R"({"accumulate": "storage"})"), Outcome::kInconclusive);
}

TEST(ReductionBounds, AnIntermediateOverflowsOnlyWhereTheTermsCanReach) {
  EXPECT_FALSE(admits(sum_of(kFloat16, {6e4, 6e4, -6e4}), HUGE_VAL));
  EXPECT_FALSE(admits(call_of("reduce_mean", vector_of(kFloat16, {6e4, 6e4})), HUGE_VAL));
  EXPECT_TRUE(admits(sum_of(kFloat32, {3e38, 3e38, -3e38}), HUGE_VAL));
  EXPECT_FALSE(admits(sum_of(kFloat32, {3e38, 3e38, -3e38}), -HUGE_VAL));
  EXPECT_FALSE(admits(sum_of(kFloat32, {3e38, -3e38, 1}), HUGE_VAL));
  EXPECT_FALSE(admits(sum_of(kFloat32, {HUGE_VAL, 1, 1}), NAN));
  EXPECT_FALSE(admits(sum_of(kFloat32, {3e38, 3e38}), 3e38, R"({"overflow": "saturate"})"));
}

TEST(ReductionBounds, ACompensationMayOverflowAgainstTheSum) {
  const Call call = sum_of(kFloat32, {-0x3p103, format_of(kFloat32).largest, 0});
  const Tensor kahan = Machine{Order::kKahan}(call)[0];
  EXPECT_EQ(kahan.real(0), -HUGE_VAL);
  EXPECT_TRUE(admits(call, kahan.real(0)));
  EXPECT_FALSE(admits(call, 0));
}

TEST(ReductionBounds, AConversionMayRoundTwice) {
  const Call call = sum_of(kFloat64, {1 + 0x1p-11 + 0x1p-40}, "float16");
  EXPECT_TRUE(admits(call, 1 + 0x1p-10));
  EXPECT_TRUE(admits(call, 1));
  EXPECT_FALSE(admits(sum_of(kFloat64, {1 + 0x1p-11 + 0x1p-20}, "float16"), 1));
}

TEST(ReductionBounds, AMeanMayConvertFirstOrNot) {
  const Call call =
      call_of("reduce_mean", vector_of(kFloat32, {70000, -69000}), {}, std::string("float16"));
  EXPECT_TRUE(admits(call, 500));
  EXPECT_TRUE(admits(call, NAN));
  EXPECT_FALSE(admits(call, 501));
}

TEST(ReductionBounds, LateConversionToAnIntegerNeedsItsKey) {
  const std::vector<std::tuple<Call, double, double>> first_and_last{
      {sum_of(kFloat32, {0.6, 0.6}, "int32"), 0, 1},
      {sum_of(kFloat32, {1, -1}, "bool"), 1, 0},
      {sum_of(kInt32, {1, -1}, "bool"), 1, 0},
      {sum_of(kInt32, {2049, -2048}, "float16"), 0, 1}};
  for (const auto& [call, first, last] : first_and_last) {
    EXPECT_TRUE(admits(call, first));
    EXPECT_FALSE(admits(call, last));
    EXPECT_TRUE(admits(call, first, R"({"convert": "after"})"));
    EXPECT_TRUE(admits(call, last, R"({"convert": "after"})"));
  }
  EXPECT_FALSE(admits(sum_of(kFloat32, {0.6, 0.6}, "int32"), 2, R"({"convert": "after"})"));
}

TEST(ReductionBounds, AnUndefinedConversionIsNotJudged) {
  EXPECT_EQ(outcome_of(sum_of(kFloat32, {1, NAN}, "int32"), 7), Outcome::kInconclusive);
  EXPECT_EQ(outcome_of(sum_of(kFloat32, {-1}, "uint8"), 7), Outcome::kInconclusive);
  EXPECT_EQ(outcome_of(sum_of(kFloat32, {-0.5}, "uint8"), 7), Outcome::kFail);
}

TEST(ReductionBounds, FlushingReachesTruthsAndExtremes) {
  const Tensor x = vector_of(kFloat32, {0x1p-140, 0x1p-130});
  for (const char* op : {"any", "all", "count_nonzero", "min", "max"}) {
    const Call call = call_of(std::string("reduce_") + op, x);
    EXPECT_FALSE(admits(call, 0)) << op;
    EXPECT_TRUE(admits(call, 0, R"({"subnormals": "flush_float32"})")) << op;
  }
  const Call count = call_of("reduce_count_nonzero", vector_of(kFloat32, {0x1p-140, 1}));
  EXPECT_FALSE(admits(count, 0, R"({"subnormals": "flush"})"));
  const Call half = call_of("reduce_any", vector_of(kFloat16, {0x1p-20}));
  EXPECT_FALSE(admits(half, 0, R"({"subnormals": "flush_float32"})"));
}

TEST(ReductionBounds, AnInfiniteExtremeFollowsTheOverflowKey) {
  const Call call = call_of("reduce_max", vector_of(kFloat16, {1, HUGE_VAL}));
  EXPECT_FALSE(admits(call, 65504));
  EXPECT_TRUE(admits(call, 65504, R"({"overflow": "saturate"})"));
  EXPECT_FALSE(admits(call, NAN, R"({"overflow": "saturate"})"));
  EXPECT_TRUE(admits(call, NAN, R"({"overflow": "nan"})"));
}

TEST(ReductionBounds, EitherZeroIsRight) {
  EXPECT_TRUE(admits(sum_of(kFloat32, {1, -1}), -0.0));
  EXPECT_TRUE(admits(call_of("reduce_min", vector_of(kFloat16, {0, 1})), -0.0));
}

TEST(ReductionBounds, OutputsOfAWrongFormFail) {
  const Call call = sum_of(kInt32, {1, 2});
  const Tensor narrow = Tensor::of_integers(kInt32, {}, {3});
  EXPECT_EQ(judge_outputs(call, {}).cause, "output count");
  EXPECT_EQ(judge_outputs(call, {Tensor(kInt64, {1})}).cause, "shape");
  EXPECT_EQ(judge_outputs(call, {narrow}).cause, "type");
  EXPECT_EQ(judge_outputs(call, {narrow}, R"({"index": "int32"})").outcome, Outcome::kPass);
}

}  // namespace
}  // namespace opconform::reduction
