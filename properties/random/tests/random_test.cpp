#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "properties/random/laws.hpp"
#include "properties/random/statistics/statistic.hpp"
#include "properties/random/statistics/tails.hpp"
#include "properties/random/tests/models/calibration.hpp"
#include "properties/random/tests/models/faulty.hpp"
#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Call uniform_call(DType dtype, const Shape& shape, double low, double high, uint64_t seed = 1) {
  return {"random_uniform",
          {{"shape", shape},
           {"dtype", std::string(name_of(dtype))},
           {"low", low},
           {"high", high},
           {"seed", seed}}};
}

std::string cause_for(double value, double low, double high, std::string_view contract = "{}") {
  return judge_outputs(uniform_call(kFloat16, {1}, low, high),
                       {Tensor::of_reals(kFloat16, {1}, {value})}, contract)
      .cause;
}

CheckResult run(const Check& check, const Kernel& kernel, bool shrink = false,
                std::string_view contract = "{}") {
  FunctionBackend backend(kernel);
  return run_check(check, backend, Declaration::parse(contract), {.shrink = shrink});
}

std::string why(const CheckResult& result) {
  return result.failure ? ::testing::PrintToString(describe(*result.failure)) : "";
}

Kernel sound_kernel(const Engine& engine, const Conversion& conversion = {}) {
  return [=](const Call& call) { return std::vector{sound_uniform(call, engine, conversion)}; };
}

Kernel kernel_of(const FaultyGenerator& fault) {
  return [=](const Call& call) {
    const Uniform uniform = uniform_of(call);
    return std::vector{Tensor::of_reals(uniform.dtype, uniform.shape,
                                        fault.draw(uniform, call.get<uint64_t>("seed")))};
  };
}

TEST(UniformRange, ExcludesHighUnlessClosed) {
  EXPECT_EQ(cause_for(0, 0, 1), "");
  EXPECT_EQ(cause_for(1, 0, 1), "excluded bound");
  EXPECT_EQ(cause_for(1, 0, 1, R"({"uniform_interval": "closed"})"), "");
  EXPECT_EQ(cause_for(1.001, 0, 1, R"({"uniform_interval": "closed"})"), "range");
  EXPECT_EQ(cause_for(NAN, 0, 1), "range");
  EXPECT_EQ(cause_for(-0.0, -1, 0), "excluded bound");
  EXPECT_EQ(cause_for(-0.0, -1, 0, R"({"subnormals": "flush"})"), "");
}

TEST(UniformRange, TakesBoundsAsGivenOrRounded) {
  // In float16, 0.1 rounds down and 0.3 rounds up.
  const double low = round_to(kFloat16, 0.1);
  const double high = round_to(kFloat16, 0.3);
  EXPECT_EQ(cause_for(low, 0.1, 0.3), "");
  EXPECT_EQ(cause_for(next_below(kFloat16, low), 0.1, 0.3), "range");
  EXPECT_EQ(cause_for(high, 0.1, 0.3), "excluded bound");
  EXPECT_EQ(cause_for(low, 0, 0.1), "");
  EXPECT_EQ(cause_for(next_below(kFloat16, high), 0.3, 1), "range");
  EXPECT_EQ(cause_for(next_below(kFloat16, high), 0.3, 1, R"({"rounding": "stochastic"})"), "");
}

TEST(UniformRange, AWidthMayOverflowOnlyInTheDeclaredArithmetic) {
  EXPECT_EQ(cause_for(INFINITY, -6e4, 6e4), "range");
  EXPECT_EQ(cause_for(INFINITY, -6e4, 6e4, R"({"arithmetic": "storage"})"), "");
}

TEST(UniformJudge, ChecksFormAndFillsTheHistogram) {
  const Call call = uniform_call(kFloat32, {2}, 2, 4);
  EXPECT_EQ(judge_outputs(call, {}).cause, "output count");
  EXPECT_EQ(judge_outputs(call, {Tensor(kFloat32, {2, 1})}).cause, "shape");
  EXPECT_EQ(judge_outputs(call, {Tensor(kInt32, {2})}).cause, "type");
  std::vector<int64_t> expected(32);
  expected[0] = expected[24] = 1;
  EXPECT_EQ(judge_outputs(call, {Tensor::of_reals(kFloat32, {2}, {2, 3.5})}).histogram, expected);
}

TEST(UniformJudge, NamesWhatIsInvalid) {
  const auto reason = [](const Call& call) { return why_invalid(call, {}).value_or("valid"); };
  EXPECT_THAT(reason(uniform_call(kFloat32, {-1}, 0, 1)), HasSubstr("negative extent"));
  EXPECT_THAT(reason(uniform_call(kInt32, {1}, 0, 1)), HasSubstr("not floating-point"));
  EXPECT_THAT(reason(uniform_call(kFloat16, {1}, 0, 1e5)), HasSubstr("finite in float16"));
  EXPECT_THAT(reason(uniform_call(kFloat16, {1}, 1.0001, 1.0002)), HasSubstr("no float16 lies"));
  EXPECT_THROW(reason(uniform_call(kFloat32, {1 << 20, 1 << 20}, 0, 1)), UserError);
}

TEST(UniformLaws, HoldOnTheSmallestSamples) {
  for (const Law& law : random_laws()) {
    for (const int64_t size : {0, 1, 2, 3, 5, 64}) {
      const bool one_seed = law.name == kIgnoresInputLaw;
      const Case test{{uniform_call(kBFloat16, {size}, 0, 1),
                       uniform_call(kBFloat16, {size}, 0, 1, one_seed ? 1 : 2)},
                      law.name};
      FunctionBackend backend(sound_kernel(good_engines()[0]));
      EXPECT_EQ(judge(test, run_case(test, backend), {}, Oracle::kAuto).outcome, Outcome::kPass)
          << law.name << " " << size;
    }
  }
}

TEST(Tails, MatchClosedForms) {
  EXPECT_NEAR(binomial_tail(200, 200, 0.5) / 0x1p-200, 1, 1e-9);
  EXPECT_NEAR(binomial_tail(8, 10, 0.5), 56.0 / 1024, 1e-12);
  EXPECT_NEAR(binomial_tails(2, 10, {0.5, 0.6}), 112.0 / 1024, 1e-12);
  EXPECT_EQ(binomial_tails(55, 100, {0.5, 0.6}), 1);
}

TEST(Tails, BoundsLieAboveTheExactTails) {
  for (int64_t count = 310; count < 500; count += 10) {
    const double exact = binomial_tail(count, 1000, 0.3);
    EXPECT_GE(chernoff_tail(count, 1000, 0.3), exact);
    EXPECT_GE(bernstein_tails(count - 300, 210, 0.7), exact);
    EXPECT_LT(chernoff_tail(count, 1000, 0.3), 50 * exact);
  }
  // Two squares of normal variables pass x with the probability e^(-x/2).
  for (const double sum : {3.0, 30.0, 90.0}) EXPECT_GE(square_sum_tail(sum, 2), std::exp(-sum / 2));
}

TEST(Budget, CoversEveryStatisticalCaseOfADeepRun) {
  int cases = 0;
  for (const char* name : {"random_uniform", "random_uniform_like", "onnx_run"}) {
    const Op& op = op_named(name);
    // Every kind counts, whether or not a contract selects it or it holds a statistic.
    for (const CheckKind& kind : op.checks) {
      Op alone = op;
      alone.checks = {{kind.name, kind.purpose, kind.cases, kind.generate}};
      for (const DType dtype : op.dtypes) {
        cases += checks_for({&alone, dtype, {}, all_dtypes(), Effort::kDeep}).at(0).count;
      }
    }
  }
  EXPECT_LE(cases, kMaxStatisticalCases);
}

TEST(Budget, IsSplitAmongTheStatisticsOfACase) {
  const Statistic slight{"mean", 0.6 * kCaseFalseAlarms, "it is 0.6", "a bias"};
  EXPECT_THAT(verdict_of({slight}).lines,
              ElementsAre("mean: it is 0.6", "p = 3.0e-11, and the threshold is 5.0e-11: a bias"));
  EXPECT_EQ(verdict_of({slight, {"other"}}).outcome, Outcome::kPass);
  EXPECT_EQ(verdict_of({}).outcome, Outcome::kInconclusive);
}

class ByDType : public ::testing::TestWithParam<DType> {};

TEST_P(ByDType, GoodGeneratorsPassEveryCheck) {
  const Contract contract{.strided = true, .validates = true};
  const Op& op = op_named(GetParam() == kFloat16 ? "random_uniform" : "random_uniform_like");
  const Engine& engine = good_engines()[static_cast<size_t>(GetParam()) % good_engines().size()];
  for (const Check& check : checks_for({&op, GetParam(), contract, all_dtypes(), Effort::kQuick})) {
    const CheckResult result = run(check, sound_kernel(engine), false, R"({"validates": true})");
    EXPECT_EQ(result.outcome, Outcome::kPass) << check.name() << why(result);
  }
}

TEST_P(ByDType, EverySoundConversionLiesInTheEnvelope) {
  const Check ranges = check_named("random_uniform", GetParam(), "range", "{}", Effort::kStandard);
  int index = 0;
  for (const Conversion& conversion : Conversion::all()) {
    FunctionBackend backend(sound_kernel(good_engines()[2], conversion));
    const Call unit = uniform_call(GetParam(), {1 << 13}, 0, 1, index);
    for (const Case& test :
         {generate_case(ranges, 1, index * 5 % 43), Case{{unit}, kResolutionLaw}}) {
      const Verdict verdict = judge(test, run_case(test, backend), {}, Oracle::kAuto);
      ASSERT_EQ(verdict.outcome, Outcome::kPass)
          << conversion.name() << ": " << verdict.lines.at(0);
    }
    ++index;
  }
}

INSTANTIATE_TEST_SUITE_P(Random, ByDType, ::testing::ValuesIn(real_dtypes()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST(Calibration, HoldsOnAFewSeeds) {
  for (const Engine& engine : good_engines()) {
    for (const auto& [name, p_values] : calibrate(engine, 5000, 12)) {
      EXPECT_TRUE(is_uniform_or_conservative(p_values)) << engine.name << ": " << name;
    }
  }
  EXPECT_FALSE(is_uniform_or_conservative(std::vector(12, 0.05)));
  EXPECT_FALSE(is_uniform_or_conservative({1, 1, 1e-9}));
}

TEST(FaultyGenerators, FailTheCheckThatIsMeantForThem) {
  for (const FaultyGenerator& fault : faulty_generators()) {
    const Check check =
        check_named("random_uniform", fault.dtype, fault.kind, "{}", Effort::kStandard);
    FunctionBackend backend(kernel_of(fault));
    Verdict verdict;
    for (int index = 0; index < check.count && !verdict.failed(); ++index) {
      const Case test = generate_case(check, kDefaultSeed, index);
      verdict = judge(test, run_case(test, backend), {}, Oracle::kAuto);
    }
    EXPECT_EQ(verdict.cause, fault.cause) << fault.name << " in " << check.name();
  }
}

TEST(FaultyGenerators, ATruncatedSeedShrinksToTwoCallsAndNamesItsContract) {
  const auto truncating = [](Call call) {
    call.at("seed") = call.get<uint64_t>("seed") & 0xffffffff;
    return std::vector{sound_uniform(call, good_engines()[1])};
  };
  const CheckResult result =
      run(check_named("random_uniform", kFloat32, "seed_bits"), truncating, true);
  ASSERT_TRUE(result.failure);
  EXPECT_EQ(result.failure->smallest.calls.size(), 2);
  EXPECT_THAT(result.failure->conforms_under, ElementsAre("seed_bits=32"));
  const char* contract = R"({"seed_bits": 32})";
  EXPECT_EQ(run(check_named("random_uniform", kFloat32, "seed_bits", contract), truncating, false,
                contract)
                .outcome,
            Outcome::kPass);
}

TEST(FaultyGenerators, AWrongRangeIsNotCalledACorrelation) {
  for (const double scale : {0.5, 1.5}) {
    const auto scaled = [&](Call call) {
      const double low = call.get<double>("low");
      call.at("high") = low + scale * (call.get<double>("high") - low);
      return std::vector{sound_uniform(call, good_engines()[0])};
    };
    for (const char* kind : {"independence", "related_seeds", "seed_sequence"}) {
      const CheckResult result = run(check_named("random_uniform", kFloat32, kind), scaled);
      EXPECT_EQ(result.failure.value().verdict.cause, "range") << why(result);
    }
  }
}

TEST(FaultyGenerators, TheLikeOpTakesOnlyItsInputsShape) {
  const auto cause = [](const char* kind, const Kernel& kernel) {
    const CheckResult result =
        run(check_named("random_uniform_like", kFloat32, kind, "{}", Effort::kStandard), kernel);
    return result.failure ? result.failure->verdict.cause : "a pass";
  };
  const auto in_type_of_x = [](Call call) {
    call.at("dtype") = None{};
    return sound_uniform(call, good_engines()[0]);
  };
  EXPECT_EQ(cause("dtype", [&](const Call& call) { return std::vector{in_type_of_x(call)}; }),
            "type");
  EXPECT_EQ(cause("dtype",
                  [&](const Call& call) { return std::vector{in_type_of_x(call).as(kFloat32)}; }),
            "digits");
  EXPECT_EQ(cause("input",
                  [](Call call) {
                    if (call.tensor("x").real(0) != 0)
                      call.at("seed") = ~call.get<uint64_t>("seed");
                    return std::vector{sound_uniform(call, good_engines()[0])};
                  }),
            "depends on x");
}

}  // namespace
}  // namespace opconform::testing
