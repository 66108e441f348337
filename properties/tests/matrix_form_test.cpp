// A product that runs as matrices has the bounds that a walk over its terms gives.
#include <gtest/gtest.h>

#include "properties/generate/draw.hpp"
#include "properties/tests/admits.hpp"
#include "reference/enclosure/evaluator.hpp"

namespace opconform::testing {
namespace {

using Entry = double (*)(Stream&);

Tensor matrix_of(DType real, const Shape& shape, Stream& random, Entry entry) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = entry(random);
  return Tensor::of_reals(real, shape, values);
}

std::vector<Interval> product_of(const Contract& contract, const Tensor& a, const Tensor& b) {
  return Evaluator(contract, false)
      .contract({a.extent(0), b.extent(1)}, {{"mk,kn->mn", {a, b}}})
      .intervals();
}

const std::vector<Entry> kEntries{
    [](Stream& random) { return random.unit() - 0.5; },
    [](Stream& random) { return static_cast<double>(random.integer(-7, 7)); },
    // Some sums are exact and some are not, and only their own terms can tell.
    [](Stream& random) { return random.chance(0.85) ? 0 : shifted(3.0, random.integer(-7, 7)); },
    [](Stream& random) { return random.chance(0.003) ? random.sign() * HUGE_VAL : random.sign(); }};

TEST(MatrixForm, AgreesWithTheWalkAcrossTheEdgesOfItsBlocks) {
  Stream random(1);
  int exact = 0;
  int rounded = 0;
  for (const char* declared : {"{}", R"({"operands": "tf32"})", R"({"accumulate": "storage"})"}) {
    const Contract contract = Declaration::parse(declared).contract_for("matmul");
    for (const DType real : {DType::kFloat32, DType::kFloat16, DType::kFloat64}) {
      for (const Entry entry : kEntries) {
        const Tensor a = matrix_of(real, {5, 131}, random, entry);
        const Tensor b = matrix_of(real, {131, 259}, random, entry);
        const std::vector<Interval> all = product_of(contract, a, b);
        for (int64_t flat = 0; flat < std::ssize(all); flat += 7) {
          // One row with one column is too small for matrices.
          const Interval walked =
              product_of(contract, a.take(0, {flat / 259}), b.take(1, {flat % 259}))[0];
          const Interval& blocked = all[flat];
          SCOPED_TRACE(fmt::format("{} {} {}", declared, name_of(real), flat));
          ++(walked.radius == 0 ? exact : rounded);
          ASSERT_EQ(blocked.also, walked.also);
          ASSERT_LE(std::abs(blocked.radius - walked.radius), walked.radius * 0x1p-18);
          ASSERT_TRUE(blocked.centre == walked.centre ||
                      (std::isnan(blocked.centre) && std::isnan(walked.centre)) ||
                      std::abs(blocked.centre - walked.centre) <= walked.radius * 0x1p-11);
        }
      }
    }
  }
  EXPECT_GT(exact, 1000);
  EXPECT_GT(rounded, 1000);
}

}  // namespace
}  // namespace opconform::testing
