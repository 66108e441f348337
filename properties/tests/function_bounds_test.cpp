// Functions, conversions and prefix sums stay inside their bounds, and faults do not.
#include <gtest/gtest.h>

#include <algorithm>

#include "properties/tests/admits.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using enum Function;
using Number = Machine::Number;
using Numbers = std::vector<Number>;

Number exp(Number x) {
  return x.on->dice.chance(0.5) ? x.through(kExp, expl)
                                : (x * 1.44269504088896340736L).through(kExp, exp2l);
}

Number sigmoid(Number x) {
  if (x.on->dice.chance(0.3)) return 1 / (1 + exp(-x));
  if (x.on->dice.chance(0.4)) {
    return (1 + exp(-x)).through(kReciprocal, [](Wide sum) { return 1 / sum; });
  }
  const Number small = exp(x.value > 0 ? -x : x);
  return x.value > 0 ? 1 - small / (1 + small) : small / (1 + small);
}

Number silu(Number x) { return x.on->dice.chance(0.5) ? x * sigmoid(x) : x / (1 + exp(-x)); }

Number softplus(Number x) {
  // Past 11, the exponential is about to overflow float16.
  if (x.value > 11 || x.on->dice.chance(0.3)) {
    return std::max<Wide>(x.value, 0) + exp(x.value > 0 ? -x : x).through(kLog1p, log1pl);
  }
  return x.on->dice.chance(0.5) ? exp(x).through(kLog1p, log1pl) : (1 + exp(x)).through(kLog, logl);
}

Number gelu(Number x) {
  const Number scaled = x * std::sqrt(0.5L);
  return x.on->dice.chance(0.5) ? 0.5 * x * (1 + scaled.through(kErf, erfl))
                                : x * (0.5 * (-scaled).through(kErfc, erfcl));
}

Number gelu_by_tanh(Number x) {
  constexpr Wide kScale = 0.79788456080286535588L;
  const Number inner = x.on->dice.chance(0.5) ? kScale * (x + 0.044715L * x * x * x)
                                              : x * (kScale + kScale * 0.044715L * (x * x));
  return x.on->dice.chance(0.5) ? 0.5 * x * (1 + inner.through(kTanh, tanhl))
                                : x * sigmoid(2 * inner);
}

class ElementBound : public ::testing::TestWithParam<Habit> {
 protected:
  // Ordinary values, those at which an exponential leaves the range, and subnormals.
  Tensor inputs() {
    std::vector<double> values;
    const double tiny = format_of(GetParam().real).smallest_subnormal;
    for (const double spread : {1e-3, 1.0, 4.0, 20.0, 120.0, 64 * tiny}) {
      for (const double value : on_.drawn({60}, spread).reals()) values.push_back(value);
    }
    return Tensor::of_reals(GetParam().real, {std::ssize(values)}, values);
  }

  // Also gives the largest share of the bound that was used.
  double expect_inside(Call call, const std::function<Number(Number)>& kernel) {
    const Tensor x = inputs();
    call.args.insert(call.args.begin(), {"x", x});
    Numbers results = on_.read(x);
    for (Number& result : results) result = kernel(result);
    const Verdict verdict = on_.judged(call, on_.written(x.shape(), results));
    expect_admitted(verdict, call.op);
    return verdict.worst_share;
  }

  Machine on_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(
    Enclosure, ElementBound,
    ::testing::ValuesIn(std::vector<Habit>{
        {kFloat32},
        {kFloat16},
        {kFloat64},
        {kFloat32, R"("functions": "correct")"},
        {kFloat32, R"("functions": "correct", "rounding": "toward_zero")"},
        {kFloat32, R"("functions": {"log1p": {"ulps": 16}, "tanh": {"absolute": 3e-7}})"},
        {kFloat32, R"("functions": {"exp": {"absolute": 1e-6}, "reciprocal": {"absolute": 1e-7}})"},
        {kFloat32, R"("subnormals": "flush", "overflow": "saturate")"},
        {kFloat32, R"("arithmetic": "float16", "accumulate": "float16")"},
        {kFloat16, R"("arithmetic": "storage", "subnormals": "flush")"}}),
    [](const auto& info) { return std::to_string(info.index); });

TEST_P(ElementBound, FunctionsMayUseTheirWholeBudgets) {
  const std::vector<std::pair<Function, Wide (*)(Wide)>> functions{
      {kSqrt, sqrtl}, {kExp, expl}, {kExpm1, expm1l}, {kLog, logl}, {kLog1p, log1pl},
      {kSin, sinl},   {kTan, tanl}, {kTanh, tanhl},   {kErf, erfl}};
  for (const auto& function : functions) {
    const auto kernel = [&](Number x) { return x.through(function.first, function.second); };
    const std::string name(row_of(function.first).name);
    EXPECT_GT(expect_inside({name}, kernel), 0.4) << name;
  }
}

TEST_P(ElementBound, CompositesHoldEachStableForm) {
  const auto elu = [](Number x) { return x.value > 0 ? x : 1.7 * x.through(kExpm1, expm1l); };
  EXPECT_GT(expect_inside({"sigmoid"}, sigmoid), 0.25);
  EXPECT_GT(expect_inside({"silu"}, silu), 0.25);
  EXPECT_GT(expect_inside({"softplus"}, softplus), 0.25);
  EXPECT_GT(expect_inside({"gelu", {{"approximate", std::string("none")}}}, gelu), 0.25);
  EXPECT_GT(expect_inside({"gelu", {{"approximate", std::string("tanh")}}}, gelu_by_tanh), 0.25);
  EXPECT_GT(expect_inside({"elu", {{"alpha", 1.7}}}, elu), 0.25);
}

TEST_P(ElementBound, PrefixSumsHoldEachOrder) {
  for (int trial = 0; trial < 30; ++trial) {
    const Tensor x = on_.drawn({on_.dice.integer(2, 20)}, 1, trial % 2);
    const Numbers terms = on_.read(x);
    Numbers running = terms;
    Numbers doubling = terms;
    Numbers shuffled = terms;
    for (int64_t i = 1; i < x.size(); ++i) {
      running[i] = on_.added(running[i - 1], terms[i]);
      shuffled[i] = on_.sum({terms.begin(), terms.begin() + i + 1});
    }
    for (int64_t step = 1; step < x.size(); step *= 2) {
      for (int64_t i = x.size() - 1; i >= step; --i) {
        doubling[i] = on_.added(doubling[i - step], doubling[i]);
      }
    }
    const Call call{"cumsum", {{"x", x}, {"dim", int64_t{0}}}};
    for (const Numbers& sums : {running, doubling, shuffled}) {
      expect_admitted(on_.judged(call, on_.written(x.shape(), sums)));
    }
  }
  EXPECT_GT(on_.reach, 0.3);
}

TEST_P(ElementBound, AnAverageMayDivideOnceOrByAxis) {
  const IntList window{2, 3};
  for (int trial = 0; trial < 30; ++trial) {
    on_.lean = trial % 3 - 1;
    const Call call{"avg_pool",
                    {{"x", on_.drawn({1, 1, 2, 3}, 1, trial % 2)},
                     {"kernel", window},
                     {"stride", window},
                     {"padding", IntList{0, 0}},
                     {"ceil_mode", false},
                     {"count_include_pad", true}}};
    const Numbers x = on_.read(call.tensor("x"));
    const Number third = 1 / on_(3);
    const Number by_axis =
        on_.added(on_.sum({x[0], x[1], x[2]}) * third, on_.sum({x[3], x[4], x[5]}) * third) / 2;
    for (const Number mean : {on_.sum(x) / 6, by_axis}) {
      expect_admitted(on_.judged(call, on_.written({1, 1, 1, 1}, {mean})));
    }
  }
  EXPECT_GT(on_.reach, 0.07);
}

TEST(ElementBounds, ABudgetEndsAtItsLastPlace) {
  // The root of 2.25 is 1.5, and a last place there is 2^-23.
  const Call root{"sqrt", {{"x", single(2.25)}}};
  for (const auto& [members, ulps] : {std::pair{"", 3},
                                      {R"("functions": "correct")", 0},
                                      {R"("functions": {"sqrt": {"ulps": 8}})", 8},
                                      {R"("functions": {"sqrt": {"absolute": 1.2e-5}})", 101}}) {
    for (const double step : {-0x1p-23, 0x1p-23}) {
      EXPECT_TRUE(admits(root, single(1.5 + ulps * step), members)) << members;
      EXPECT_FALSE(admits(root, single(1.5 + (ulps + 1) * step), members)) << members;
    }
  }
  // Below 1 the values lie twice as close.
  const Call quotient{"div", {{"a", single(1 + 0x1p-22)}, {"b", single(1)}}};
  EXPECT_TRUE(admits(quotient, single(1 - 0x1p-24)));
  EXPECT_FALSE(admits(quotient, single(1 - 0x1p-23)));
}

TEST(ElementBounds, SigmoidByTanhNeedsAnAbsoluteBudget) {
  const std::string members = R"("functions": {"tanh": {"absolute": 1e-7}})";
  const Call call{"sigmoid", {{"x", single(-20)}}};
  EXPECT_FALSE(admits(call, single(0)));
  EXPECT_TRUE(admits(call, single(0), members));
  EXPECT_FALSE(admits(call, single(1e-6), members));
}

TEST(ElementBounds, ATightBudgetHoldsFarPastOverflow) {
  const std::string members = R"("rounding": "toward_zero", "functions": {"exp": {"ulps": 1}})";
  const Call call{"exp", {{"x", single(20000)}}};
  EXPECT_TRUE(admits(call, single(format_of(kFloat32).largest), members));
  EXPECT_FALSE(admits(call, single(NAN), members));
  EXPECT_TRUE(admits({"silu", {{"x", single(-20000)}}}, single(0), members));
}

TEST(ElementBounds, ARemainderFollowsEitherFloorButNothingBetween) {
  const Call call{"remainder", {{"a", single(6)}, {"b", single(3)}}};
  EXPECT_TRUE(admits(call, single(0)));
  EXPECT_TRUE(admits(call, single(3)));
  EXPECT_FALSE(admits(call, single(1.5)));
}

TEST(ElementBounds, ACastRoundsOnceOrByWayOfFloat32) {
  const auto cast = [](double value) -> Call {
    return {"cast", {{"x", single(value, kFloat64)}, {"dtype", std::string("float16")}}};
  };
  // float32 takes the first of these to a tie, and keeps the second above it.
  EXPECT_TRUE(admits(cast(1 + 0x1p-11 + 0x1p-30), single(1 + 0x1p-10, kFloat16)));
  EXPECT_TRUE(admits(cast(1 + 0x1p-11 + 0x1p-30), single(1, kFloat16)));
  EXPECT_FALSE(admits(cast(1 + 0x1p-11 + 0x1p-23), single(1, kFloat16)));
}

TEST(ElementBounds, QuantizeDoubtsATieUnlessTheScaleIsAPowerOfTwo) {
  const auto gives = [](double x, double scale, double step) {
    const Call call{"quantize",
                    {{"x", single(x)},
                     {"scale", single(scale)},
                     {"zero_point", single(1, kInt8)},
                     {"dim", None{}}}};
    return admits(call, single(step + 1, kInt8));
  };
  EXPECT_TRUE(gives(5, 2, 2));
  EXPECT_FALSE(gives(5, 2, 3));
  EXPECT_TRUE(gives(7.5, 3, 2));
  EXPECT_TRUE(gives(7.5, 3, 3));
  EXPECT_FALSE(gives(7.5 + 0x1p-18, 3, 2));
}

TEST(FlushingHardware, MaySelectASubnormalThatItComparedAsZero) {
  const auto scalar = [](double value) { return Tensor::of_reals(DType::kFloat32, {}, {value}); };
  for (const double x : {-0x1p-149, -0x1p-126}) {
    for (const Call& call : {Call{"prelu", {{"x", scalar(x)}, {"slope", scalar(-0x1p40)}}},
                             Call{"remainder", {{"a", scalar(x)}, {"b", scalar(INFINITY)}}}}) {
      EXPECT_TRUE(judge_outputs(call, {scalar(x)}).failed()) << call.op;
      EXPECT_EQ(judge_outputs(call, {scalar(x)}, R"({"subnormals": "flush"})").failed(),
                x == -0x1p-126)
          << call.op;
    }
  }
}

}  // namespace
}  // namespace opconform::testing
