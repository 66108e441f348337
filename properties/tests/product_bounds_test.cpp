// The products that have keys of their own stay inside their bounds, and faults do not.
#include <gtest/gtest.h>

#include <algorithm>

#include "properties/tests/admits.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using Number = Machine::Number;
using Numbers = std::vector<Number>;
using Matrix = std::vector<std::vector<Wide>>;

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
