#include "reference/tensor.hpp"

#include <gtest/gtest.h>

#include "reference/errors.hpp"

namespace opconform {
namespace {

Tensor two_by_three() { return Tensor::of_integers(DType::kUInt8, {2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(Tensor, LaysItsElementsOutByStrides) {
  Tensor tensor = two_by_three();
  tensor.set_layout(Layout{{1, 3}, 1});
  std::vector<int> buffer;
  for (const std::byte place : tensor.laid_out(std::byte{9}))
    buffer.push_back(static_cast<int>(place));
  EXPECT_EQ(buffer, (std::vector{9, 1, 4, 9, 2, 5, 9, 3, 6}));
  EXPECT_EQ(tensor.integers(), two_by_three().integers());
}

TEST(Tensor, ABroadcastJoinsElements) {
  Tensor tensor = two_by_three();
  tensor.set_layout(Layout{{0, 1}});
  EXPECT_EQ(tensor.integers(), (std::vector<int64_t>{4, 5, 6, 4, 5, 6}));
}

TEST(Tensor, MayBeReversedOrOverlap) {
  Tensor reversed = two_by_three();
  reversed.set_layout(Layout{{-3, 1}, 3});
  EXPECT_TRUE(reversed.is_reversed() && !reversed.overlaps());
  EXPECT_EQ(reversed.laid_out(std::byte{0}).front(), std::byte{4});

  Tensor windows = two_by_three();
  windows.set_layout(Layout{{2, 1}});
  EXPECT_TRUE(windows.overlaps() && !windows.is_reversed());
  EXPECT_EQ(windows.integers(), (std::vector<int64_t>{1, 2, 4, 4, 5, 6}));
}

TEST(Tensor, TakesPositionsOfAnAxis) {
  EXPECT_EQ(two_by_three().take(1, {2, 0}),
            Tensor::of_integers(DType::kUInt8, {2, 2}, {3, 1, 6, 4}));
}

TEST(Tensor, RefusesShapesAndLayoutsPastTheLimits) {
  EXPECT_THROW(element_count({1LL << 40, 1LL << 40}), UserError);
  EXPECT_THROW(element_count({0, 1LL << 40}), UserError);
  EXPECT_THROW(element_count({-1}), UserError);
  EXPECT_THROW(element_count(Shape(kMaxRank + 1, 1)), UserError);
  EXPECT_THROW(two_by_three().set_layout(Layout{{-1, 1}}), UserError);
  EXPECT_THROW(two_by_three().set_layout(Layout{{kMaxElements, 1}}), UserError);
}

}  // namespace
}  // namespace opconform
