#include "reference/reduction/reduction.hpp"

#include <gmock/gmock.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <map>
#include <random>

#include "reference/errors.hpp"

namespace opconform::reduction {
namespace {

using enum DType;
using Rational = boost::multiprecision::cpp_rational;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::ThrowsMessage;

constexpr double kInf = HUGE_VAL;

Call call_of(const std::string& op, const Tensor& x, Value dims = {}, bool keepdim = false,
             Value dtype = {}) {
  return {"reduce_" + op, {{"x", x}, {"dims", dims}, {"keepdim", keepdim}, {"dtype", dtype}}};
}

Tensor run(const Call& call, DType index_type = kInt64) {
  return evaluate(reduction_of(call, index_type));
}

double whole(const std::string& op, DType input, const std::vector<double>& values,
             Value dtype = {}) {
  const Tensor x = Tensor::of_reals(input, {std::ssize(values)}, values);
  return run(call_of(op, x, {}, false, dtype)).real(0);
}

std::string named(const char* dtype) { return dtype; }

// The terms of each output, found without Grouping.
std::vector<std::vector<double>> groups_of(const Tensor& x, const IntList& dims) {
  std::map<Shape, std::vector<double>> by_position;
  for (int64_t flat = 0; flat < x.size(); ++flat) {
    Shape position = unravel(flat, x.shape());
    for (const int64_t dim : dims) position[dim] = 0;
    by_position[position].push_back(x.real(flat));
  }
  std::vector<std::vector<double>> groups;
  for (const auto& [position, terms] : by_position) groups.push_back(terms);
  return groups;
}

Tensor random_tensor(DType real, const Shape& shape) {
  std::mt19937_64 random(7);
  std::vector<double> values(element_count(shape));
  for (double& value : values) {
    const auto significand = static_cast<double>(static_cast<int64_t>(random()));
    value = std::ldexp(significand, static_cast<int>(random() % 12) - 70);
  }
  return Tensor::of_reals(real, shape, values);
}

std::vector<IntList> every_set_of_axes(int rank) {
  std::vector<IntList> sets;
  for (int set = 1; set < 1 << rank; ++set) {
    sets.emplace_back();
    for (int axis = 0; axis < rank; ++axis) {
      if ((set >> axis & 1) != 0) sets.back().push_back(axis);
    }
  }
  return sets;
}

bool is_nearest(DType real, double value, const Rational& exact) {
  const auto distance = [&](double other) { return Rational(abs(Rational(other) - exact)); };
  return distance(value) <= distance(next_above(real, value)) &&
         distance(value) <= distance(next_below(real, value));
}

TEST(Reduction, SumsAndMeansAreTheExactRationalsCorrectlyRounded) {
  for (const DType real : real_dtypes()) {
    const Tensor x = random_tensor(real, {3, 1, 4, 5});
    for (const IntList& dims : every_set_of_axes(4)) {
      const Tensor sums = run(call_of("sum", x, dims));
      const Tensor means = run(call_of("mean", x, dims));
      for (int64_t output = 0; const auto& terms : groups_of(x, dims)) {
        Rational exact = 0;
        for (const double term : terms) exact += Rational(term);
        EXPECT_TRUE(is_nearest(real, sums.real(output), exact));
        EXPECT_TRUE(is_nearest(real, means.real(output++), exact / terms.size()));
      }
    }
  }
}

TEST(Reduction, GroupsTermsAlongEverySetOfAxesAcrossBlocks) {
  const Tensor x = random_tensor(kFloat32, {7, 5, 1, 11, 6});
  ASSERT_GT(x.size(), kBlock);
  for (const IntList& dims : every_set_of_axes(5)) {
    const Call call = call_of("max", x, dims);
    const Reduction reduction = reduction_of(call, kInt64);
    const Tensor greatest = evaluate(reduction);
    for (int64_t output = 0; const auto& terms : groups_of(x, dims)) {
      const int64_t term = output % std::ssize(terms);
      ASSERT_EQ(x.real(reduction.grouping.flat_of(output, term)), terms[term]);
      ASSERT_EQ(greatest.real(output++), std::ranges::max(terms));
    }
  }
}

TEST(Reduction, ShapesFollowDimsAndKeepdim) {
  const Tensor x(kFloat32, {2, 3, 4});
  EXPECT_THAT(run(call_of("sum", x, IntList{-1, 0})).shape(), ElementsAre(3));
  EXPECT_THAT(run(call_of("sum", x, IntList{1}, true)).shape(), ElementsAre(2, 1, 4));
  EXPECT_THAT(run(call_of("sum", x, {}, true)).shape(), ElementsAre(1, 1, 1));
  EXPECT_EQ(run(call_of("sum", Tensor(kFloat32, {}), IntList{-1}, true)).rank(), 0);
  EXPECT_THAT(run(call_of("sum", Tensor(kFloat32, {2, 0}), IntList{-1})).reals(),
              ElementsAre(0, 0));
  EXPECT_THAT(run(call_of("max", Tensor(kFloat32, {2, 0}), IntList{0})).shape(), ElementsAre(0));
}

TEST(Reduction, EmptyInputsGiveTheIdentity) {
  EXPECT_EQ(whole("any", kFloat32, {}), 0);
  EXPECT_EQ(whole("all", kFloat32, {}), 1);
  EXPECT_EQ(whole("count_nonzero", kFloat32, {}), 0);
  EXPECT_THAT(whole("mean", kFloat32, {}), IsNan());
}

TEST(Reduction, SpecialValues) {
  EXPECT_EQ(whole("count_nonzero", kFloat32, {NAN, -0.0, 0x1p-149, 0.5}), 3);
  EXPECT_THAT(whole("max", kFloat16, {1, NAN, 2}), IsNan());
  EXPECT_THAT(whole("min", kFloat16, {1, NAN, 0}), IsNan());
  EXPECT_EQ(whole("max", kFloat32, {-kInf, -kInf}), -kInf);
  EXPECT_EQ(whole("nansum", kFloat32, {NAN, 2, NAN}), 2);
  EXPECT_THAT(whole("nansum", kFloat32, {kInf, -kInf}), IsNan());
  EXPECT_EQ(whole("sum", kFloat16, {6e4, 6e4, -6e4}), 6e4);
  EXPECT_EQ(whole("sum", kFloat16, {6e4, 6e4}), kInf);
}

TEST(Reduction, ASumConvertsFirstAndAMeanDoesNot) {
  EXPECT_EQ(whole("sum", kFloat32, {0.6, 0.6}, named("int32")), 0);
  EXPECT_EQ(whole("sum", kFloat32, {1, -1}, named("bool")), 1);
  EXPECT_THAT(whole("sum", kFloat32, {70000, -69000}, named("float16")), IsNan());
  EXPECT_EQ(whole("mean", kFloat32, {70000, -69000}, named("float16")), 500);
}

TEST(Reduction, IntegersAreExactAndWrapInTheResultType) {
  EXPECT_EQ(whole("sum", kInt32, {0x1p31 - 1, 1}), 0x1p31);
  EXPECT_EQ(whole("sum", kInt32, {0x1p31 - 1, 1}, named("int32")), -0x1p31);
  const Tensor x = Tensor::of_integers(kInt64, {2}, {INT64_MAX, INT64_MAX - 1});
  EXPECT_EQ(run(call_of("min", x)).integer(0), INT64_MAX - 1);
  EXPECT_EQ(run(call_of("sum", x)).integer(0), -3);
  EXPECT_EQ(run(call_of("count_nonzero", x), kInt32).dtype(), kInt32);
}

TEST(Reduction, NamesWhyACallIsInvalid) {
  const Tensor x(kFloat32, {2, 0});
  const std::vector<std::pair<Call, std::string>> invalid{
      {call_of("sum", x, IntList{2}), "out of range"},
      {call_of("sum", x, IntList{INT64_MIN}), "out of range"},
      {call_of("sum", x, IntList{0, -2}), "twice"},
      {call_of("sum", x, IntList{}), "empty list"},
      {call_of("min", x, IntList{1}), "empty axis"},
      {call_of("mean", Tensor(kInt32, {2})), "real dtype"},
      {call_of("nansum", x, {}, false, named("int32")), "real dtype"},
      {call_of("any", x, {}, false, named("bool")), "take a dtype"}};
  for (const auto& entry : invalid) {
    EXPECT_THAT([&] { run(entry.first); }, ThrowsMessage<InvalidInput>(HasSubstr(entry.second)));
  }
  EXPECT_THROW(run(call_of("sum", Tensor(kBool, {kMaxOutputs + 1, 0}), IntList{1})), UserError);
}

TEST(Reduction, LowestBitIsThePowerOfTwoThatDivides) {
  EXPECT_EQ(lowest_bit_of(-0.75), 0.25);
  EXPECT_EQ(lowest_bit_of(8), 8);
  EXPECT_EQ(lowest_bit_of(0x3p-1074), 0x1p-1074);
}

}  // namespace
}  // namespace opconform::reduction
