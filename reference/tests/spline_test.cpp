#include <gtest/gtest.h>

#include <boost/rational.hpp>
#include <random>

#include "reference/errors.hpp"
#include "reference/spline/basis.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

using Fraction = boost::rational<int64_t>;

double distance(const Precise& a, const Precise& b) {
  return std::abs(static_cast<double>((a - b).wide()));
}
Precise precise(const Fraction& value) { return Precise(value.numerator()) / value.denominator(); }

// The B-spline on the knots 0, 1, ..., degree + 1.
Fraction cox_de_boor(int degree, const Fraction& t) {
  if (degree == 0) return t.numerator() >= 0 && t.numerator() < t.denominator() ? 1 : 0;
  return (t * cox_de_boor(degree - 1, t) + (degree + 1 - t) * cox_de_boor(degree - 1, t - 1)) /
         degree;
}

class Degree : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Splines, Degree, ::testing::Values(1, 2, 3));

TEST_P(Degree, PiecesAndSlopesFollowTheRecursionInExactFractions) {
  const int degree = GetParam();
  for (int step = 0; step < 37; ++step) {
    const Fraction f(step, 37);
    for (int k = 0; k <= degree; ++k) {
      const Fraction t = f + degree - k;
      const Fraction slope = cox_de_boor(degree - 1, t) - cox_de_boor(degree - 1, t - 1);
      EXPECT_LT(distance(piece(degree, k, precise(f)), precise(cox_de_boor(degree, t))), 0x1p-180);
      EXPECT_LT(distance(piece_slope(degree, k, precise(f)), precise(slope)), 0x1p-180);
    }
  }
}

// The shapes of pytorch_spline_conv's gradient test.
Call conv_call(int degree, bool norm) {
  std::mt19937 random(degree);
  const auto draw = [&](const Shape& shape, double low) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = low + (1 - low) * std::ldexp(random(), -32);
    return Tensor::of_reals(DType::kFloat64, shape, values);
  };
  return {"spline_conv_backward",
          {{"grad_out", draw({3, 4}, -1)},
           {"x", draw({3, 2}, -1)},
           {"edge_index", Tensor::of_integers(DType::kInt64, {2, 4}, {0, 1, 1, 2, 1, 0, 2, 1})},
           {"pseudo", draw({4, 3}, 0)},
           {"weight", draw({125, 2, 4}, -1)},
           {"kernel_size", Tensor::of_integers(DType::kInt64, {3}, {5, 5, 5})},
           {"is_open_spline", Tensor::of_integers(DType::kUInt8, {3}, {1, 0, 1})},
           {"degree", int64_t{degree}},
           {"norm", norm},
           {"root_weight", draw({2, 4}, -1)},
           {"bias", draw({4}, -1)}}};
}

TEST_P(Degree, AllFiveGradientsMatchCentralDifferences) {
  Evaluator exact = Evaluator::reference();
  for (const bool norm : {true, false}) {
    const Call backward = conv_call(GetParam(), norm);
    const std::vector<Enclosure> gradients =
        signature_of(backward.op).formula(exact, backward, DType::kInt64);
    Call forward{"spline_conv", {backward.args.begin() + 1, backward.args.end()}};
    const auto loss_at = [&](Tensor& input, int64_t flat, double value) {
      input.set_real(flat, value);
      const auto out =
          signature_of(forward.op).formula(exact, forward, DType::kInt64)[0].centres<Precise>();
      Precise loss;
      for (size_t i = 0; i < out.size(); ++i) loss += out[i] * backward.tensor("grad_out").real(i);
      return loss;
    };
    // The difference errs by step^2 = 2^-100 times a third derivative below 2^15.
    const double step = 0x1p-50;
    for (int result = 0; const char* name : {"x", "pseudo", "weight", "root_weight", "bias"}) {
      Tensor& input = forward.tensor(name);
      const auto gradient = gradients[result++].centres<Precise>();
      for (int64_t flat = 0; flat < input.size(); flat += 1 + input.size() / 100) {
        const double at = input.real(flat);
        const Precise above = loss_at(input, flat, at + step);
        const Precise below = loss_at(input, flat, at - step);
        input.set_real(flat, at);
        ASSERT_LT(distance((above - below) / (2 * step), gradient[flat]), 0x1p-80) << name;
      }
    }
  }
}

TEST(SplineReference, WeightingMatchesExactFractions) {
  const auto value = [](int64_t i) { return Fraction(i * i % 23 - 11, 1 + i % 7); };
  const auto factor = [&](const Shape& shape) {
    std::vector<Precise> values;
    for (int64_t i = 0; i < element_count(shape); ++i) values.push_back(precise(value(i)));
    return Enclosure(DType::kFloat64, shape, values);
  };
  const Tensor index = Tensor::of_integers(DType::kInt64, {2, 2}, {3, 0, 1, 1});
  const Product product{"ei,Kio,es->eo", {factor({2, 3}), factor({4, 3, 2}), factor({2, 2})}};
  const auto out =
      Evaluator::reference().contract({2, 2}, {product}, {{'K', "es", index}}).centres<Precise>();
  for (int64_t flat = 0; flat < 4; ++flat) {
    const int64_t e = flat / 2;
    Fraction sum = 0;
    for (int64_t term = 0; term < 6; ++term) {
      const int64_t tap = 2 * e + term / 3;
      sum += value(tap) * value(3 * e + term % 3) *
             value(index.integer(tap) * 6 + term % 3 * 2 + flat % 2);
    }
    EXPECT_LT(distance(out[flat], precise(sum)), 0x1p-170);
  }
}

TEST(SplineReference, NamesWhatMakesACallInvalid) {
  const auto reason = [](const auto& spoil) -> std::string {
    Call call = conv_call(3, true);
    spoil(call);
    try {
      validate(call, DType::kInt64);
    } catch (const InvalidInput& error) {
      return error.what();
    }
    return "valid";
  };
  EXPECT_EQ(reason([](Call&) {}), "valid");
  EXPECT_EQ(reason([](Call& c) { c.tensor("pseudo").set_real(3, -0.25); }),
            "pseudo holds -0.25, outside [0, 1]");
  EXPECT_EQ(reason([](Call& c) { c.tensor("edge_index").set_integer(5, 3); }),
            "edge_index holds 3, outside [0, 3)");
  EXPECT_EQ(reason([](Call& c) { c.tensor("kernel_size").set_integer(0, 2); }),
            "kernel_size 2 is below the degree on an open axis");
  EXPECT_EQ(reason([](Call& c) { c.at("degree") = int64_t{4}; }), "degree is 4, outside [1, 3]");
}

}  // namespace
}  // namespace opconform::spline
