#include <gtest/gtest.h>

#include <cmath>

#include "properties/generate/draw.hpp"
#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

constexpr const char* kStochastic = R"({"rounding": "stochastic"})";

// Gets the place of a sum between its neighbours, from 0 at the lower to 1 at the upper.
using RoundsUp = std::function<bool(double sum, double place, int64_t output)>;

Outcome outcome_of(const RoundsUp& rounds_up) {
  FunctionBackend backend([&](const Call& call) {
    const Tensor& x = call.tensor("x");
    Tensor out = reference_kernel(call)[0];
    for (int64_t i = 0; i < out.size(); ++i) {
      const double sum = x.real(2 * i) + x.real(2 * i + 1);
      const double low = round_to(x.dtype(), sum, Direction::kDown);
      const double high = next_above(x.dtype(), low);
      out.set_real(i, rounds_up(sum, (sum - low) / (high - low), i) ? high : low);
    }
    return std::vector{out};
  });
  const Check check =
      check_named("reduce_sum", DType::kFloat16, "stochastic", kStochastic, Effort::kStandard);
  return run_check(check, backend, Declaration::parse(kStochastic), {}).outcome;
}

TEST(StochasticRounding, EachDirectedRoundingFails) {
  EXPECT_EQ(outcome_of([](double, double, int64_t) { return true; }), Outcome::kFail);
  EXPECT_EQ(outcome_of([](double, double, int64_t) { return false; }), Outcome::kFail);
  EXPECT_EQ(outcome_of([](double sum, double, int64_t) { return sum < 0; }), Outcome::kFail);
  EXPECT_EQ(outcome_of([](double sum, double, int64_t) { return sum > 0; }), Outcome::kFail);
}

TEST(StochasticRounding, RoundingToNearestPasses) {
  EXPECT_EQ(outcome_of([](double, double place, int64_t) { return place > 0.5; }), Outcome::kPass);
}

TEST(StochasticRounding, FrugalGeneratorsPass) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Stream stream(seed);
    double two_bits = 0;
    const auto once_per_call = [&](double, double place, int64_t output) {
      if (output == 0) two_bits = static_cast<double>(stream.integer(0, 3)) / 4;
      return place + two_bits >= 1;
    };
    const auto restarting = [&](double, double place, int64_t output) {
      if (output == 0) stream = Stream(seed);
      return stream.chance(place);
    };
    EXPECT_EQ(outcome_of(once_per_call), Outcome::kPass);
    EXPECT_EQ(outcome_of(restarting), Outcome::kPass);
  }
}

TEST(StochasticRounding, TheLawRefusesTooFewCallsAndSumsThatAreExact) {
  const Check check = check_named("reduce_sum", DType::kFloat16, "stochastic", kStochastic);
  FunctionBackend backend(reference_kernel);
  const auto judged = [&](const Case& test) {
    return judge(test, run_case(test, backend), Declaration::parse(kStochastic), Oracle::kAuto);
  };
  Case few = generate_case(check, 1, 0);
  Case exact = few;
  few.calls.pop_back();
  exact.calls[0].tensor("x") = Tensor(DType::kFloat16, {32, 2});
  EXPECT_THROW(judged(few), UserError);
  EXPECT_THROW(judged(exact), UserError);
}

}  // namespace
}  // namespace opconform::testing
