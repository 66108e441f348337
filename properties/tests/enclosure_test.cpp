// Real evaluations stay inside each primitive's enclosure, and come near its ends.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "properties/contract/declaration.hpp"
#include "properties/generate/draw.hpp"
#include "properties/judge/interval.hpp"
#include "reference/enclosure/evaluator.hpp"

namespace opconform {
namespace {

using enum DType;
using Values = std::vector<double>;

Contract contract_of(const std::string& members) {
  return Declaration::parse("{" + members + "}").contract_for("");
}

Tensor vector_of(DType real, const Values& values) {
  return Tensor::of_reals(real, {std::ssize(values)}, values);
}

Grouping whole(const Tensor& x) { return {x.shape(), {true}}; }

// `value` without the bits that `scale` would lose if it kept only so many.
Wide cut(Wide value, int bits, Wide scale) {
  if (value == 0 || !std::isfinite(scale)) return value;
  const int last = std::max(std::ilogb(scale), -126) + 1 - bits;
  return std::ldexp(std::trunc(std::ldexp(value, -last)), last);
}

// Does the worst that a contract allows, in a random order.
struct Hardware {
  double rounded(DType type, Wide value) {
    Direction direction = Direction::kNearest;
    if (contract.rounding == Contract::Rounding::kTowardZero) direction = Direction::kTowardZero;
    if (contract.rounding == Contract::Rounding::kStochastic) {
      direction = dice.pick({Direction::kUp, Direction::kDown});
    }
    const double result = round_to(type, value, direction);
    if (std::isinf(result) && contract.may_saturate()) {
      return std::copysign(format_of(type).largest, result);
    }
    return contract.flushes(type) && std::abs(result) < format_of(type).smallest_normal ? 0
                                                                                        : result;
  }

  DType type_of(Contract::Width width) const {
    return width == Contract::Width::kFloat16   ? kFloat16
           : width == Contract::Width::kStorage ? real
                                                : kFloat32;
  }
  double held(double value) {
    return rounded(contract.arithmetic == Contract::Width::kFloat16 ? kFloat16 : real, value);
  }
  double computed(Wide value) { return rounded(type_of(contract.arithmetic), value); }

  double added(Wide a, Wide b) {
    if (!contract.truncating_adder) return rounded(type_of(contract.accumulate), a + b);
    const Wide larger = std::max(std::abs(a), std::abs(b));
    const Wide sum = cut(a, 24, larger) + cut(b, 24, larger);
    return round_to(kFloat32, sum, Direction::kTowardZero);
  }

  double sum(std::vector<Wide> terms) {
    while (terms.size() > 1) {
      std::swap(terms.back(), terms[dice.integer(0, std::ssize(terms) - 1)]);
      const Wide last = terms.back();
      terms.pop_back();
      Wide& other = terms[dice.integer(0, std::ssize(terms) - 1)];
      other = added(other, last);
    }
    return added(terms[0], 0);
  }

  std::vector<Wide> parts(Wide value) {
    using enum Contract::Operands;
    if (contract.operands == kFull) return {value};
    if (contract.operands == kFloat16) return {rounded(DType::kFloat16, value)};
    std::vector<Wide> all(
        contract.operands == kBFloat16x6 ? 3 : 1 + (contract.operands == kBFloat16x3));
    for (Wide& part : all) value -= part = cut(value, contract.operands == kTf32 ? 11 : 8, value);
    return all;
  }

  // The addends of a product, which an FMA does not round.
  void multiply(double a, double b, std::vector<Wide>& addends) {
    const std::vector<Wide> left = parts(a);
    const std::vector<Wide> right = parts(b);
    for (size_t i = 0; i < left.size(); ++i) {
      for (size_t j = 0; i + j < right.size(); ++j) {
        addends.push_back(dice.chance(0.5) ? left[i] * right[j] : computed(left[i] * right[j]));
      }
    }
  }

  double dot(const Values& a, const Values& b) {
    std::vector<Wide> addends;
    for (size_t i = 0; i < a.size(); ++i) multiply(a[i], b[i], addends);
    return sum(addends);
  }

  double running_mean(const Values& terms) {
    double mean = 0;
    for (int count = 0; const double term : terms) {
      mean = added(mean, computed(Wide{computed(Wide{term} - mean)} / ++count));
    }
    return mean;
  }

  DType real;
  Contract contract;
  Stream dice{1};
};

struct Habits {
  DType real;
  std::string members;
};

void PrintTo(const Habits& habits, std::ostream* out) {
  *out << name_of(habits.real) << " " << habits.members;
}

class Primitive : public ::testing::TestWithParam<Habits> {
 protected:
  static constexpr int kTrials = 600;

  // Full mantissas or small integers, of ordinary size or at either end of the range.
  Tensor drawn(int64_t length) {
    Stream& dice = unit_.dice;
    const Format& format = format_of(real_);
    const int ends = dice.pick({format.min_exponent - 2, format.min_exponent / 2,
                                format.max_exponent / 2, format.max_exponent - 1});
    const int exponent = dice.chance(0.7) ? 0 : ends;
    const bool is_whole = dice.chance(0.2);
    Values values(length);
    for (double& value : values) {
      value = std::ldexp(is_whole ? dice.integer(0, 3) : 1 + dice.unit() * dice.unit(), exponent);
      if (dice.chance(0.2)) value = -value;
      if (dice.chance(0.2)) value /= 64;
    }
    return vector_of(real_, values);
  }
  int64_t length() { return unit_.dice.pick<int64_t>({1, 1, 2, 2, 3, 7, 24}); }
  Values held(const Tensor& x) {
    Values values = x.reals();
    for (double& value : values) value = unit_.held(value);
    return values;
  }

  // `value` is the result before it is stored.
  void expect_inside(const Enclosure& result, double value) {
    const Interval interval = in_.written(result).intervals()[0];
    const Comparison comparison(real_, unit_.contract, Tier::kPrecise);
    EXPECT_EQ(comparison.fit(unit_.held(value), interval), Comparison::Fit::kInside)
        << value << " is not " << comparison.expectation(interval);
    const Interval bare = result.intervals()[0];
    if (bare.radius > 0 && bare.also == 0 && !bare.slack && std::isfinite(value)) {
      reach_ = std::max(reach_, std::abs(value - bare.centre) / bare.radius);
    }
  }

  DType real_ = GetParam().real;
  Hardware unit_{real_, contract_of(GetParam().members)};
  Evaluator in_{unit_.contract, false};
  Wide reach_ = 0;  // the largest share of a radius that was used
};

INSTANTIATE_TEST_SUITE_P(
    Enclosure, Primitive,
    ::testing::ValuesIn(std::vector<Habits>{
        {kFloat32, ""},
        {kFloat16, ""},
        {kFloat32, R"("rounding": "toward_zero")"},
        {kFloat32, R"("subnormals": "flush", "overflow": "saturate")"},
        {kFloat32, R"("adder": "truncating")"},
        {kFloat32, R"("operands": "tf32", "adder": "truncating")"},
        {kFloat32, R"("operands": "float16")"},
        {kFloat32, R"("operands": "bfloat16")"},
        {kFloat32, R"("operands": "bfloat16x3")"},
        {kFloat32, R"("operands": "bfloat16x6")"},
        {kFloat32, R"("arithmetic": "float16", "accumulate": "float16")"},
        {kBFloat16, R"("accumulate": "storage")"},
        {kFloat16, R"("arithmetic": "storage", "accumulate": "storage", "rounding": "stochastic")"},
        {kFloat16, R"("arithmetic": "storage", "subnormals": "flush")"}}),
    [](const auto& info) { return std::to_string(info.index); });

TEST_P(Primitive, ContractHoldsEveryOrderOfADotProduct) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor a = drawn(length());
    const Tensor b = drawn(a.size());
    expect_inside(in_.contract({}, {{"i,i->", {a, b}}}), unit_.dot(held(a), held(b)));
  }
  EXPECT_GT(reach_, 0.2);
}

TEST_P(Primitive, ContractHoldsBothFactoringsOfThreeFactors) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor a = drawn(length());
    const Tensor b = drawn(a.size());
    const Tensor scale = drawn(1);
    const Enclosure result = in_.contract({}, {{"i,i,s->", {a, b, scale}}});
    expect_inside(result, unit_.dot({unit_.dot(held(a), held(b))}, held(scale)));
    Values scaled = held(a);
    for (double& value : scaled) value = unit_.dot({value}, held(scale));
    expect_inside(result, unit_.dot(scaled, held(b)));
  }
  EXPECT_GT(reach_, 0.15);
}

TEST_P(Primitive, AStoredProductCarriesItsDoubtIntoTheNextPrimitive) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor a = drawn(length());
    const Tensor b = drawn(a.size());
    const Tensor bias = drawn(1);
    const Enclosure product = in_.may_store(in_.contract({}, {{"i,i->", {a, b}}}), real_);
    const double stored = unit_.held(unit_.dot(held(a), held(b)));
    expect_inside(in_.contract({1}, {{"->s", {product}}, {"s->s", {bias}}}),
                  unit_.added(stored, held(bias)[0]));
  }
  EXPECT_GT(reach_, 0);
}

TEST_P(Primitive, SumAndMeanHoldEveryOrder) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor x = drawn(length());
    const double sum = unit_.dot(held(x), Values(x.size(), 1));
    expect_inside(in_.sum(x, whole(x), real_), sum);
    const Enclosure mean = in_.mean(x, whole(x), real_);
    expect_inside(mean, unit_.computed(Wide{sum} / x.size()));
    expect_inside(mean, unit_.dot(held(x), Values(x.size(), unit_.computed(Wide{1} / x.size()))));
  }
  EXPECT_GT(reach_, 0.2);
}

TEST_P(Primitive, MeanHoldsARunningMeanUnderItsKey) {
  unit_.contract.running_mean = true;
  Evaluator in(unit_.contract, false);
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor x = drawn(1 + length());
    expect_inside(in.mean(x, whole(x), real_), unit_.running_mean(held(x)));
  }
  EXPECT_GT(reach_, 0);
}

TEST_P(Primitive, CastAndExtremesHoldEachRounding) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor x = drawn(length());
    expect_inside(in_.max(x, whole(x)), std::ranges::max(held(x)));
    const Tensor wide = vector_of(kFloat64, {x.real(0) * (1 + unit_.dice.unit())});
    expect_inside(in_.cast(wide, real_), unit_.rounded(real_, wide.real(0)));
    expect_inside(in_.may_store(wide, real_).with(real_, in_.may_store(wide, real_).doubts()),
                  unit_.held(wide.real(0)));
  }
  EXPECT_GT(reach_, 0.99);
}

Interval only(const Enclosure& result) { return result.intervals().at(0); }

TEST(Enclosure, ALongSumThatLosesEveryTermReachesItsEnd) {
  Values terms(1000, 0x1p-24 - 0x1p-40);
  terms[0] = 1;
  const Tensor x = vector_of(kFloat32, terms);
  const Tensor ones = vector_of(kFloat32, Values(1000, 1));
  Evaluator in({}, false);
  for (const Interval& sum :
       {only(in.sum(x, whole(x), kFloat32)), only(in.contract({}, {{"i,i->", {x, ones}}}))}) {
    EXPECT_LT(sum.centre - 1, sum.radius);
    EXPECT_GT(sum.centre - 1, 0.99 * sum.radius);
  }
}

TEST(Enclosure, OperandsThatSurviveNarrowingStayExact) {
  const Tensor ones = vector_of(kFloat32, Values(4096, 1));
  const Tensor one = vector_of(kFloat32, {1});
  for (const char* operands : {"tf32", "float16", "bfloat16", "bfloat16x3", "bfloat16x6"}) {
    Contract contract;
    contract.set("operands", operands);
    Evaluator in(contract, false);
    for (const Interval& sum : {only(in.contract({}, {{"i,i,s->", {ones, ones, one}}})),
                                only(in.sum(ones, whole(ones), kFloat32))}) {
      EXPECT_EQ(sum.centre, 4096);
      EXPECT_TRUE(sum.is_none()) << operands;
    }
    // This sum has 12 bits, and may be an operand of the product with `one`.
    const Tensor fewer = vector_of(kFloat32, Values(4095, 1));
    EXPECT_GE(only(in.contract({}, {{"i,i,s->", {fewer, fewer, one}}})).radius, 1);
  }
}

TEST(Enclosure, AnUnderflowAllowanceComesFromTheElementsOwnTerms) {
  const Contract flush = contract_of(R"("subnormals": "flush", "arithmetic": "storage")");
  const Tensor x = vector_of(kFloat16, {1.1, 2000});
  const Tensor weight = vector_of(kFloat16, {1.1});
  EXPECT_LT(only(Evaluator(flush, false).contract({2}, {{"e,i->e", {x, weight}}})).radius, 0x1p-8);
}

TEST(Enclosure, APromisedTreeRejectsOneRunningTotal) {
  const Tensor x = vector_of(kFloat32, Values(1 << 22, 0.1));
  const auto fit = [&](const std::string& members, double value) {
    const Contract contract = contract_of(members);
    const Interval sum = only(Evaluator(contract, false).sum(x, whole(x), kFloat32));
    return Comparison(kFloat32, contract, Tier::kHardware).fit(float(value), sum);
  };
  EXPECT_EQ(fit("", 402740.8), Comparison::Fit::kInside);
  EXPECT_EQ(fit(R"("summation": "tree")", 402740.8), Comparison::Fit::kOutside);
  EXPECT_EQ(fit(R"("summation": "tree")", 419430.4), Comparison::Fit::kInside);
}

TEST(Enclosure, ARunningMeanNeedsItsKey) {
  const Tensor x = vector_of(kFloat32, {1, 0, 0, 0});
  const double mean = Hardware{kFloat32}.running_mean(x.reals());
  const auto radius = [&](const std::string& members) {
    return only(Evaluator(contract_of(members), false).mean(x, whole(x), kFloat32)).radius;
  };
  EXPECT_LT(mean, 0.25);
  EXPECT_EQ(radius(""), 0);
  EXPECT_GT(radius(R"("mean": "running")"), 0.25 - mean);
  EXPECT_LT(radius(R"("mean": "running")"), 25 * (0.25 - mean));
}

}  // namespace
}  // namespace opconform
