#include "impl/ipu_model/random.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "impl/support/local_call.hpp"

namespace opconform::impl::ipu {
namespace {

std::vector<double> draw(const char* dtype, int64_t size, double low, double high) {
  Backend backend;
  add_random_ops(backend);
  LocalCall call("random_uniform");
  call.list("shape", {size}).string("dtype", dtype).real("low", low).real("high", high);
  return call.unsigned_integer("seed", 8).run(backend).at(0).reals();
}

TEST(IpuRandom, TheGeneratorFollowsItsDefinition) {
  Xoroshiro128Aox generator{1, 2};
  EXPECT_EQ(generator.next(), 0x3);
  EXPECT_EQ(generator.next(), 0x8000300000c003);
  EXPECT_EQ(generator.next(), 0x13840e038000363);
}

TEST(IpuRandom, Float16ReachesBothEndsOnAGridOf3073Values) {
  const std::vector<double> samples = draw("float16", 1 << 18, 0, 1);
  const std::set values(samples.begin(), samples.end());
  EXPECT_EQ(values.size(), 3073);
  EXPECT_EQ(*values.begin(), 0);
  EXPECT_EQ(*values.rbegin(), 1);
}

TEST(IpuRandom, StaysInsideBoundsThatThePipelineWouldLeave) {
  for (const auto& [low, high] : {std::pair{0.1, 0.3}, {-65504.0, 65504.0}}) {
    const auto [least, greatest] = std::ranges::minmax(draw("float16", 1 << 16, low, high));
    EXPECT_GE(least, low);
    EXPECT_LE(greatest, high);
    EXPECT_GT(greatest - least, 0.99 * (high - low));
  }
}

TEST(IpuRandom, RefusesWhatItCannotDraw) {
  EXPECT_THROW(draw("float64", 1, 0, 1), Unsupported);
  EXPECT_THROW(draw("int32", 1, 0, 1), Refusal);
  EXPECT_THROW(draw("float32", 1, 2, 1), Refusal);
}

}  // namespace
}  // namespace opconform::impl::ipu
