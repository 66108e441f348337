// Functions, conversions, prefix sums and the products that have keys of their own stay inside
// their bounds, and faults do not.
#include <gtest/gtest.h>

#include <algorithm>

#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using enum Function;
using Number = Machine::Number;
using Numbers = std::vector<Number>;
using Matrix = std::vector<std::vector<Wide>>;

void expect_admitted(const Verdict& verdict, const std::string& what = "") {
  EXPECT_FALSE(verdict.failed()) << what << ::testing::PrintToString(verdict.lines);
}

Tensor single(double value, DType dtype = kFloat32) { return Tensor::of_reals(dtype, {}, {value}); }

bool admits(const Call& call, const Tensor& output, const std::string& members = "") {
  return !judge_outputs(call, {output}, "{" + members + "}").failed();
}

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

TEST(ProductBounds, ABiasLeavesAnExactProductExactUnderNarrowOperands) {
  const Tensor ones = Tensor::of_reals(kFloat32, {1, 4095}, std::vector(4095, 1.0));
  const Call call{"linear", {{"x", ones}, {"weight", ones}, {"bias", single(2).reshaped({1})}}};
  EXPECT_TRUE(admits(call, single(4097).reshaped({1, 1}), R"("operands": "tf32")"));
  EXPECT_FALSE(admits(call, single(4096).reshaped({1, 1}), R"("operands": "tf32")"));
}

// F(m, 3) on one square tile, which evaluates at m + 1 points and at infinity.
struct Winograd {
  explicit Winograd(const std::vector<Wide>& points) : output(points.size() - 1) {
    for (size_t i = 0; i <= points.size(); ++i) {
      // The polynomial whose roots are the other points, and its value at this one.
      std::vector<Wide> others(points.size() + 1);
      others[0] = 1;
      Wide value = 1;
      for (size_t j = 0; j < points.size(); ++j) {
        if (j == i) continue;
        for (size_t k = points.size(); k > 0; --k)
          others[k] = others[k - 1] - points[j] * others[k];
        others[0] *= -points[j];
        if (i < points.size()) value *= points[i] - points[j];
      }
      const auto power = [&](size_t k, size_t highest) -> Wide {
        return i < points.size() ? std::pow(points[i], k) : k == highest ? 1 : 0;
      };
      input.push_back(others);
      filter.push_back({power(0, 2) / value, power(1, 2) / value, power(2, 2) / value});
      for (size_t k = 0; k < output.size(); ++k) output[k].push_back(power(k, output.size() - 1));
    }
  }

  // by * square * by'
  static Numbers transformed(Machine& on, const Matrix& by, Numbers square) {
    const size_t inner = by[0].size();
    for (int axis = 0; axis < 2; ++axis) {
      Numbers turned;
      for (const std::vector<Wide>& row : by) {
        for (size_t line = 0; line < square.size(); line += inner) {
          Numbers terms;
          for (size_t k = 0; k < inner; ++k) terms.push_back(square[line + k] * row[k]);
          turned.push_back(on.sum(terms));
        }
      }
      square = turned;
    }
    return square;
  }

  Tensor operator()(Machine& on, const Call& call) const {
    const Numbers x = on.read(call.tensor("x"));
    const Numbers weight = on.read(call.tensor("weight"));
    const auto area = std::ssize(input) * std::ssize(input);
    Numbers sums(area);
    // Every output takes the second point of both axes once.
    sums[input.size() + 1] = on.read(call.tensor("bias"))[0];
    for (int64_t c = 0; c < call.tensor("x").extent(1); ++c) {
      const Numbers tile = transformed(on, input, {&x[c * area], &x[c * area] + area});
      const Numbers taps = transformed(on, filter, {&weight[c * 9], &weight[c * 9] + 9});
      for (int64_t i = 0; i < area; ++i) sums[i] = on.added(sums[i], tile[i] * taps[i]);
    }
    return on.written({1, 1, std::ssize(output), std::ssize(output)},
                      transformed(on, output, sums));
  }

  Matrix input;
  Matrix filter;
  Matrix output;
};

std::vector<Winograd> winograds() {
  return {Winograd({0, 1, -1}), Winograd({0, 1, -1, 2, -2}),
          Winograd({0, 1, -1, 2, -2, 0.5, -0.5})};
}

Call convolution(Machine& on, int64_t channels, int64_t side) {
  return {"conv",
          {{"x", on.drawn({1, channels, side, side})},
           {"weight", on.drawn({1, channels, 3, 3})},
           {"bias", on.drawn({1})},
           {"stride", IntList{1, 1}},
           {"padding", IntList{0, 0}},
           {"dilation", IntList{1, 1}},
           {"groups", int64_t{1}}}};
}

TEST(ProductBounds, WinogradHasTheGainsThatTheManualGives) {
  std::vector<double> gains;
  for (const Winograd& winograd : winograds()) {
    Wide most = 0;
    for (const std::vector<Wide>& row : winograd.output) {
      for (size_t tap = 0; tap < 3; ++tap) {
        Wide gain = 0;
        for (size_t i = 0; i < row.size(); ++i) {
          for (const Wide entry : winograd.input[i]) {
            gain += std::abs(row[i] * winograd.filter[i][tap] * entry);
          }
        }
        most = std::max(most, gain);
      }
    }
    gains.push_back(static_cast<double>(std::round(most * 10) / 10));
  }
  EXPECT_EQ(gains, (std::vector{4.0, 29.3, 39.6}));
}

TEST(ProductBounds, WinogradNeedsItsKeyWhichStillCatchesADroppedTap) {
  for (const Winograd& winograd : winograds()) {
    for (const DType real : {kFloat32, kFloat16}) {
      Machine on({real, R"("convolution": "winograd")"});
      bool needs_key = false;
      for (int trial = 0; trial < 12; ++trial) {
        Call call = convolution(on, 1 + trial % 3, std::ssize(winograd.input));
        // Some outputs do not read this element, but their tile does.
        if (trial % 2 == 0) call.tensor("x").set_real(call.tensor("x").extent(3) + 2, 3000);
        for (int64_t tap = 0; tap < 6 && trial % 4 == 0; ++tap) {
          call.tensor("weight").set_real(tap, 0);
        }
        const Tensor result = winograd(on, call);
        EXPECT_EQ(on.judged(call, result).outcome, Outcome::kPass) << trial;
        needs_key = needs_key || !admits(call, result);
      }
      // Rounding to float16 hides most of the difference.
      EXPECT_TRUE(needs_key || real == kFloat16);

      Call call = convolution(on, 8, std::ssize(winograd.input));
      const Tensor without_tap = [&] {
        call.tensor("weight").set_real(0, 0);
        return winograd(on, call);
      }();
      call.tensor("weight").set_real(0, 1);
      EXPECT_TRUE(on.judged(call, without_tap).failed());
    }
  }
}

TEST(ProductBounds, WinogradRoundsALargeBiasWithEachChannel) {
  Machine on({kFloat32, R"("convolution": "winograd")"});
  Call call = convolution(on, 8, 6);
  for (const char* name : {"x", "weight"}) {
    Tensor& operand = call.tensor(name);
    for (int64_t i = 0; i < operand.size(); ++i) operand.set_real(i, on.dice.sign());
  }
  call.tensor("bias").set_real(0, 1.2e7);
  expect_admitted(on.judged(call, winograds()[1](on, call)));
}

TEST(ProductBounds, WinogradInFloat16ArithmeticProvesNothing) {
  Machine on({kFloat16, R"("convolution": "winograd", "arithmetic": "storage")"});
  const Call call = convolution(on, 2, 4);
  EXPECT_EQ(on.judged(call, winograds()[0](on, call)).outcome, Outcome::kInconclusive);
}

// A matrix unit that aligns the sum so far and 32 products, and keeps 14 bits of each.
double short_sum(const Tensor& a, const Tensor& b) {
  const auto exponent_of = [&](double value) {
    return std::ilogb(std::max(std::abs(value), format_of(a.dtype()).smallest_normal));
  };
  const auto cut = [](double value, int top) {
    return std::ldexp(std::trunc(std::ldexp(value, 13 - top)), top - 13);
  };
  double sum = 0;
  for (int64_t first = 0; first < a.size(); first += 32) {
    const int64_t end = std::min(first + 32, a.size());
    int top = sum == 0 ? -64 : std::ilogb(sum);
    for (int64_t k = first; k < end; ++k) {
      if (a.real(k) * b.real(k) == 0) continue;
      top = std::max(top, exponent_of(a.real(k)) + exponent_of(b.real(k)));
    }
    sum = cut(sum, top);
    for (int64_t k = first; k < end; ++k) sum += cut(a.real(k) * b.real(k), top);
    if (sum != 0) sum = cut(sum, std::ilogb(sum));
  }
  return sum;
}

Call scaled_product(const Tensor& a, const Tensor& b, double scale) {
  return {"scaled_matmul",
          {{"a", a.reshaped({1, a.size()})},
           {"b", b.reshaped({b.size(), 1})},
           {"scale_a", single(scale).reshaped({1, 1})},
           {"scale_b", single(2).reshaped({1, 1})},
           {"dtype", std::string("float32")}}};
}

TEST(ProductBounds, ShortFloat8SumsNeedTheirKeyWhichStillCatchesADroppedTerm) {
  for (const DType float8 : {kFloat8E4M3, kFloat8E5M2}) {
    Machine on({float8, R"("float8_sums": "14_bits")"});
    const auto drawn = [&](int64_t length) {
      Tensor x = on.drawn({length}, 0.5, 1);
      const int lowest = format_of(float8).min_exponent - 3;
      for (int64_t k = 0; k < length; ++k) {
        x.set_real(k, std::ldexp(x.real(k), static_cast<int>(on.dice.integer(lowest, 7))));
      }
      return x;
    };
    bool needs_key = false;
    for (int trial = 0; trial < 150; ++trial) {
      const Tensor a = drawn(on.dice.pick({2, 3, 32, 70}));
      const Tensor b = drawn(a.size());
      const Call call = scaled_product(a, b, 0.3);
      const Tensor result = single(short_sum(a, b) * 0.3F * 2).reshaped({1, 1});
      expect_admitted(on.judged(call, result));
      needs_key = needs_key || !admits(call, result);
    }
    EXPECT_TRUE(needs_key);
    EXPECT_GT(on.reach, 0.1);

    const Tensor ones = on.drawn({4096}, 0, 1);
    expect_admitted(on.judged(scaled_product(ones, ones, 0.5), single(4096).reshaped({1, 1})));
    EXPECT_TRUE(on.judged(scaled_product(ones, ones, 0.5), single(4095).reshaped({1, 1})).failed());
  }
}

TEST(ProductBounds, ASubnormalOperandAlignsAsANormalOneOfItsNarrowedType) {
  // The first product counts as 2^-4, so a unit of 24 bits cuts the other at 2^-27.
  const Call call{"matmul",
                  {{"a", Tensor::of_reals(kFloat32, {2}, {0x1p-24, 0x1p-14})},
                   {"b", Tensor::of_reals(kFloat32, {2}, {1024, 0x1p-14})}}};
  EXPECT_TRUE(admits(call, single(0x1p-14), R"("operands": "float16", "adder": "truncating")"));
  EXPECT_FALSE(admits(call, single(0x1p-14), R"("operands": "tf32", "adder": "truncating")"));
}

}  // namespace
}  // namespace opconform::testing
