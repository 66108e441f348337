// Products, convolutions and attention at sizes that cross their blocks, tasks and threads.
#include <algorithm>
#include <cmath>

#include "impl/cpu/tests/support.hpp"

namespace opconform::impl::cpu {
namespace {

using enum Type;
using Reals = std::vector<double>;

View transposed(const View& m) {
  return {m.data, m.type, {m.shape[1], m.shape[0]}, {m.strides[1], m.strides[0]}};
}

View first_along(int64_t axis, int64_t count, View view) {
  view.shape[axis] = count;
  return view;
}

LocalCall matmul(const View& a, const View& b) {
  return LocalCall("matmul").tensor("a", a).tensor("b", b);
}

LocalCall conv(const View& x, const View& weight, int64_t stride) {
  const int64_t padding = weight.shape[2] / 2;
  LocalCall call("conv");
  call.tensor("x", x).tensor("weight", weight).integer("groups", 1).list("dilation", {1, 1});
  return call.list("stride", {stride, stride}).list("padding", {padding, padding});
}

LocalCall attention(const View& query, const View& key, const View& value, bool causal) {
  LocalCall call("attention");
  return call.tensor("query", query)
      .tensor("key", key)
      .tensor("value", value)
      .flag("causal", causal);
}

Reals product_by_formula(const View& a, const View& b) {
  const Reals left = a.reals();
  const Reals right = b.reals();
  const int64_t depth = b.shape[0];
  const int64_t columns = b.shape[1];
  Reals sums(a.shape[0] * columns);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      sums[i] += left[i / columns * depth + k] * right[k * columns + i % columns];
    }
    sums[i] = round_to(a.type, sums[i]);
  }
  return sums;
}

// One square image, with half the kernel as padding.
Reals conv_by_formula(const View& x, const View& weight, int64_t stride) {
  const Reals image = x.reals();
  const Reals taps = weight.reals();
  const int64_t side = x.shape[2];
  const int64_t kernel = weight.shape[2];
  const int64_t depth = weight.size() / weight.shape[0];
  const int64_t width = (side - 1) / stride + 1;
  Reals sums(weight.shape[0] * width * width);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t h = i / width % width * stride + k / kernel % kernel - kernel / 2;
      const int64_t w = i % width * stride + k % kernel - kernel / 2;
      if (h < 0 || w < 0 || h >= side || w >= side) continue;
      sums[i] +=
          image[(k / kernel / kernel * side + h) * side + w] * taps[i / width / width * depth + k];
    }
  }
  return sums;
}

// Sums of small whole numbers are exact in any order.
TEST_P(EachLevel, MatmulFollowsTheFormulaAcrossBlocksAndTasks) {
  const Shape sizes[] = {{7, 1030, 19}, {531, 3, 259}, {2, 521, 35}, {1, 9, 2051}, {531, 515, 1}};
  for (const Type type : {kFloat16, kFloat32, kFloat64}) {
    for (const Shape& size : sizes) {
      const Buffer a = drawn(type, {size[0], size[1]}, -2, 2);
      const Buffer b = drawn(type, {size[1], size[2]}, -3, 3);
      const Reals expected = product_by_formula(a, b);
      EXPECT_EQ(cpu().values(matmul(a, b)), expected) << name_of(type) << ' ' << size[0];
      const Buffer turned = cpu().run(matmul(transposed(b), transposed(a))).at(0);
      EXPECT_EQ(transposed(turned).reals(), expected) << name_of(type) << ' ' << size[0];
    }
  }
}

TEST_P(EachLevel, ConvFollowsTheFormulaAcrossBlocksAndTasks) {
  const std::pair<Shape, Shape> sizes[] = {{{1, 70, 9, 9}, {3, 70, 3, 3}},
                                           {{1, 2, 17, 17}, {135, 2, 3, 3}},
                                           {{1, 5, 7, 7}, {7, 5, 1, 1}}};
  for (const auto& [image, filter] : sizes) {
    const Buffer x = drawn(kFloat32, image, -2, 2);
    const Buffer weight = drawn(kFloat32, filter, -3, 3);
    for (const int64_t stride : {1, 2}) {
      EXPECT_EQ(cpu().values(conv(x, weight, stride)), conv_by_formula(x, weight, stride))
          << image[1] << " channels, stride " << stride;
    }
  }
}

// Equal scores make each row the mean of the values that it sees, and those are 0, 1, 2, ...
TEST_P(EachLevel, CausalAttentionSeesTheRightKeysAcrossBlocksAndTasks) {
  const Buffer zeros = drawn(kFloat32, {1, 1, 800, 1}, 0, 0);
  const Buffer value(kFloat32, zeros.shape);
  for (int s = 0; s < 800; ++s) value.as<float>()[s] = s;
  const Reals means = cpu().values(attention(zeros, zeros, value, true));
  // The sums are exact, which leaves the rounding of a reciprocal and of a product.
  for (int l = 0; l < 800; ++l) ASSERT_NEAR(means[l], l / 2.0, l * 0x1p-23) << l;
}

// These sums round, so another order of terms would show.
TEST_P(EachLevel, ARowOfAProductDoesNotDependOnOtherRowsOrOnStrides) {
  for (const Type type : {kFloat32, kFloat64}) {
    for (const int64_t columns : {1, 21}) {
      const Buffer a = drawn(type, {7, 1100}, -500, 900, 0.1);
      const Buffer b = drawn(type, {1100, columns}, -700, 600, 0.1);
      const Buffer turned = tensor(type, {columns, 1100}, transposed(b).reals());
      const Reals all = cpu().values(matmul(a, b));
      for (const int64_t rows : {1, 2, 3, 7}) {
        const Reals expected(all.begin(), all.begin() + rows * columns);
        EXPECT_EQ(cpu().values(matmul(first_along(0, rows, a), b)), expected) << rows;
        EXPECT_EQ(cpu().values(matmul(first_along(0, rows, a), transposed(turned))), expected)
            << rows;
      }
    }
  }
}

// Each call is large enough to start threads, and its sums round.
TEST_P(EachLevel, LayersDoNotDependOnTheNumberOfThreads) {
  const Buffer matrix = drawn(kFloat32, {300, 300}, -500, 900, 0.1);
  const Buffer image = drawn(kFloat32, {1, 40, 32, 32}, -500, 900, 0.1);
  const Buffer weight = drawn(kFloat32, {40, 40, 3, 3}, -500, 900, 0.1);
  const Buffer heads = drawn(kFloat32, {1, 4, 256, 32}, -50, 90, 0.01);
  const Buffer row = drawn(kFloat32, {1, 1500}, -500, 900, 0.1);
  const View overlapping{matrix.data, kFloat32, {1500, 1500}, {7, 1}};
  const LocalCall calls[] = {matmul(matrix, matrix), matmul(row, overlapping),
                             conv(image, weight, 1), attention(heads, heads, heads, false)};
  for (const LocalCall& call : calls) {
    EXPECT_EQ(cpu(1).values(call), cpu(3).values(call)) << "call " << &call - calls;
  }
}

}  // namespace
}  // namespace opconform::impl::cpu
