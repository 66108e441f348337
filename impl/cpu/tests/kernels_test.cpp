// What the gate's cases are too small to reach: several blocks, slices and threads.
#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "impl/cpu/tests/support.hpp"

namespace opconform::impl::cpu {
namespace {

using enum Type;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using Reals = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

LocalCall uniform(Type type, int64_t count, double low, double high, uint64_t seed = 1) {
  LocalCall call("random_uniform");
  call.list("shape", {count}).string("dtype", name_of(type)).unsigned_integer("seed", seed);
  return call.real("low", low).real("high", high);
}

struct ConvByFormula {
  ConvByFormula(const Inputs& inputs, const std::vector<Buffer>& spline) {
    const Reals x = inputs.at("x").reals();
    const Reals weight = inputs.at("weight").reals();
    const Reals g = inputs.at("grad_out").reals();
    const Reals basis = spline[0].reals();
    const Shape index = spline[1].integers();
    const Shape ends = inputs.at("edge_index").integers();
    const int64_t in = inputs.at("weight").shape[1];
    const int64_t width = inputs.at("weight").shape[2];
    out.resize(g.size());
    grad_x.resize(x.size());
    grad_weight.resize(weight.size());
    grad_basis.resize(basis.size());
    for (size_t term = 0; term < basis.size(); ++term) {
      for (int64_t i = 0; i < in * width; ++i) {
        const int64_t to = ends[term / 4] * width + i % width;
        const int64_t from = ends[ends.size() / 2 + term / 4] * in + i / width;
        const int64_t w = index[term] * in * width + i;
        out[to] += basis[term] * x[from] * weight[w];
        grad_x[from] += basis[term] * g[to] * weight[w];
        grad_weight[w] += basis[term] * x[from] * g[to];
        grad_basis[term] += x[from] * weight[w] * g[to];
      }
    }
  }

  Reals out, grad_x, grad_weight, grad_basis;
};

void expect_conv_follows_formula(const Cpu& cpu, Inputs inputs) {
  inputs.erase("root_weight");
  inputs.erase("bias");
  const auto spline = cpu.run(inputs.complete(LocalCall("spline_basis")));
  const ConvByFormula expected(inputs, spline);
  inputs.emplace("grad_basis", tensor(spline[0].type, spline[0].shape, expected.grad_basis));
  const auto gradients = cpu.run(inputs.complete(LocalCall("spline_conv_backward")));
  ASSERT_EQ(gradients.size(), 3);
  EXPECT_EQ(cpu.values(inputs.complete(LocalCall("spline_conv"))), expected.out);
  EXPECT_EQ(gradients[0].reals(), expected.grad_x);
  EXPECT_EQ(gradients[1].reals(), cpu.values(inputs.complete(LocalCall("spline_basis_backward"))));
  EXPECT_EQ(gradients[2].reals(), expected.grad_weight);
}

TEST_P(EachLevel, ConvFollowsTheFormulaAcrossBlocksSlicesAndPartialTiles) {
  expect_conv_follows_formula(cpu(), graph(kFloat32, 900, 20000, 2, 3));
  expect_conv_follows_formula(cpu(), graph(kFloat32, 9, 20, 800, 3));
  expect_conv_follows_formula(cpu(), graph(kFloat32, 30, 70, 7, 85));
  expect_conv_follows_formula(cpu(), graph(kFloat64, 30, 70, 43, 43));
}

// Wide input channels take the table forward and the stack backward, and narrow ones the reverse.
TEST_P(EachLevel, ConvWithFewWeightsFollowsTheFormulaAcrossBlocks) {
  expect_conv_follows_formula(cpu(), graph(kFloat32, 200, 1500, 37, 3));
  expect_conv_follows_formula(cpu(), graph(kFloat64, 200, 1500, 3, 37));
}

// Each edge has both of its terms on one of two weights, so a dense product holds the other too.
TEST_P(EachLevel, AnInfiniteWeightReachesOnlyItsOwnEdgesWhenWeightsAreFew) {
  constexpr int64_t kEdges = 3000;
  for (const Type type : {kFloat32, kFloat16}) {
    for (const auto& [in, out] : {std::pair<int64_t, int64_t>{1, 5}, {5, 1}}) {
      Reals index(2 * kEdges);
      index[2 * kEdges - 1] = index[2 * kEdges - 2] = 1;
      Reals basis(2 * kEdges, 1);
      basis.back() = -0.5;
      Reals weight(2 * in * out, kInfinity);
      std::fill_n(weight.begin(), in * out, 3);
      const Inputs inputs{{"x", drawn(type, {kEdges, in}, 1, 1)},
                          {"weight", tensor(type, {2, in, out}, weight)},
                          {"basis", tensor(type, {kEdges, 2}, basis)},
                          {"weight_index", tensor(kInt64, {kEdges, 2}, index)}};
      const Reals sums = cpu().values(inputs.complete(LocalCall("spline_weighting")));
      EXPECT_THAT(Reals(sums.begin(), sums.end() - out), Each(6 * in));
      EXPECT_THAT(Reals(sums.end() - out, sums.end()), Each(IsNan()));
    }
  }
}

// Three threads share the weights in another way than one, and each walks several blocks.
TEST_P(EachLevel, TheWeightGradientFollowsTheFormulaAcrossBlocksAndThreads) {
  constexpr int64_t kEdges = 9000;
  constexpr int64_t kIn = 15;
  constexpr int64_t kOut = 19;
  const Inputs inputs{{"x", drawn(kFloat32, {kEdges, kIn}, -2, 2)},
                      {"grad_out", drawn(kFloat32, {kEdges, kOut}, -2, 2)},
                      {"basis", drawn(kFloat32, {kEdges, 4}, -1, 2)},
                      {"weight_index", drawn(kInt64, {kEdges, 4}, 0, 6)}};
  const Reals x = inputs.at("x").reals();
  const Reals g = inputs.at("grad_out").reals();
  const Reals basis = inputs.at("basis").reals();
  const Shape index = inputs.at("weight_index").integers();
  Reals expected(7 * kIn * kOut);
  for (size_t term = 0; term < basis.size(); ++term) {
    for (int64_t i = 0; i < kIn * kOut; ++i) {
      expected[index[term] * kIn * kOut + i] +=
          basis[term] * x[term / 4 * kIn + i / kOut] * g[term / 4 * kOut + i % kOut];
    }
  }
  const LocalCall call =
      inputs.complete(LocalCall("spline_weighting_backward_weight").integer("num_weights", 7));
  EXPECT_EQ(cpu(1).values(call), expected);
  EXPECT_EQ(cpu(3).values(call), expected);
}

TEST_P(EachLevel, ATableThatOverflowsGivesWayToTheTerms) {
  constexpr int64_t kEdges = 1000;
  const Inputs inputs{{"x", drawn(kFloat32, {kEdges, 4}, 1, 1, 0x1p100)},
                      {"weight", drawn(kFloat32, {1, 4, 1}, 1, 1, 0x1p100)},
                      {"basis", drawn(kFloat32, {kEdges, 1}, 1, 1, 0x1p-100)},
                      {"weight_index", drawn(kInt64, {kEdges, 1}, 0, 0)}};
  EXPECT_THAT(cpu().values(inputs.complete(LocalCall("spline_weighting"))), Each(0x1p102));
}

TEST_P(EachLevel, TermsThatShareAnInfiniteWeightAreNotAddedFirst) {
  Inputs inputs{{"x", tensor(kFloat32, {3, 1}, {2, -1, 0})},
                {"edge_index", tensor(kInt64, {2, 3}, {0, 0, 1, 0, 1, 0})},
                {"pseudo", tensor(kFloat32, {3, 1}, {0.5, 0.5, 0.5})},
                {"weight", tensor(kFloat32, {1, 1, 2}, {kInfinity, 3})},
                {"kernel_size", tensor(kInt64, {1}, {1})},
                {"is_open_spline", tensor(kUInt8, {1}, {0})}};
  EXPECT_THAT(cpu().values(inputs.complete(LocalCall("spline_conv"))),
              ElementsAre(IsNan(), 3, kInfinity, 6, 0, 0));
}

TEST_P(EachLevel, ReductionsCoverEveryElementOnceInAnyLayout) {
  const Buffer stored = drawn(kFloat32, {300, 4100}, -3, 3);
  const std::vector<std::pair<Shape, Shape>> layouts{{{300, 4100}, {4100, 1}},
                                                     {{4100, 300}, {1, 4100}},
                                                     {{2, 300001}, {300003, 1}},
                                                     {{5, 70001}, {0, 3}}};
  for (const auto& [shape, strides] : layouts) {
    const View x{stored.data, kFloat32, shape, strides};
    Reals sums[2] = {Reals(shape[1]), Reals(shape[0])};
    for (int64_t i = 0; const double value : x.reals()) {
      sums[0][i % shape[1]] += value;
      sums[1][i++ / shape[1]] += value;
    }
    for (const int64_t dim : {0, 1}) {
      LocalCall call("reduce_sum");
      call.tensor("x", x).list("dims", {dim}).flag("keepdim", false);
      EXPECT_EQ(cpu().values(call), sums[dim]) << shape[0] << " rows, dim " << dim;
    }
  }
}

TEST_P(EachLevel, NarrowCountersDoNotWrap) {
  for (const Type type : {kBool, kFloat16}) {
    const Inputs inputs{{"x", drawn(type, {70000, 2}, 1, 1)}};
    const LocalCall count = inputs.complete(LocalCall("reduce_count_nonzero"));
    EXPECT_THAT(cpu().values(count), ElementsAre(140000));
    EXPECT_THAT(cpu().values(LocalCall(count).list("dims", {0})), ElementsAre(70000, 70000));
  }
}

TEST_P(EachLevel, Every16BitValueSurvivesWideningAndNarrowing) {
  for (const Type type : {kFloat16, kBFloat16}) {
    const Buffer x(type, {1, 65536});
    for (int bits = 0; bits < 65536; ++bits) x.as<uint16_t>()[bits] = bits;
    LocalCall call("reduce_max");
    call.tensor("x", x).list("dims", {0}).flag("keepdim", false);
    EXPECT_TRUE(std::ranges::equal(cpu().values(call), x.reals(), [](double a, double b) {
      return a == b || (std::isnan(a) && std::isnan(b));
    }));
  }
}

TEST_P(EachLevel, SamplesComeFromRandom123sPhilox) {
  const Reals samples = cpu().values(uniform(kFloat64, 2500, 0, 1, 0x0123456789ABCDEF));
  for (uint32_t i = 0; i < samples.size(); ++i) {
    const auto block = r123::Philox4x32()({{i / 2, 0, 0, 0}}, {{0x89ABCDEF, 0x01234567}});
    const uint32_t* words = block.v + i % 2 * size_t{2};
    ASSERT_EQ(samples[i], words[1] * 0x1p-32 + (words[0] >> 11) * 0x1p-53) << i;
  }
}

TEST_P(EachLevel, SamplesLieInTheHalfOpenInterval) {
  const std::pair<double, double> bounds[] = {{0, 1},          {0.1, 0.11},  {-1, 0},
                                              {-60000, 60000}, {1000, 1008}, {-1e-7, 1e-7}};
  for (const Type type : {kFloat16, kBFloat16, kFloat32, kFloat64}) {
    for (const auto& [low, high] : bounds) {
      const auto [least, greatest] =
          std::ranges::minmax(cpu().values(uniform(type, 20000, low, high)));
      EXPECT_TRUE(low <= least && least < greatest && greatest < high)
          << name_of(type) << " [" << low << ", " << high << "): " << least << ", " << greatest;
    }
    EXPECT_THAT(cpu().values(uniform(type, 9, 0.5, 0.5)), Each(0.5));
  }
  const Reals widest = cpu().values(uniform(kFloat64, 1000, -1.7e308, 1.7e308));
  EXPECT_NEAR(std::ranges::count_if(widest, [](double x) { return std::abs(x) < 0.85e308; }), 500,
              80);
}

// Each call is large enough to start threads, and its sums round.
TEST_P(EachLevel, ResultsDoNotDependOnTheNumberOfThreads) {
  const Inputs conv = graph(kFloat32, 2000, 40000, 9, 7, 0.1);
  const Inputs wide = graph(kFloat32, 300, 2000, 800, 7, 0.1);
  const Inputs matrix{{"x", drawn(kFloat32, {1100, 2100}, -500, 900, 0.1)}};
  const LocalCall sum = matrix.complete(LocalCall("reduce_sum"));
  const LocalCall calls[] = {conv.complete(LocalCall("spline_conv")),
                             conv.complete(LocalCall("spline_conv_backward")),
                             wide.complete(LocalCall("spline_conv")),
                             wide.complete(LocalCall("spline_conv_backward")),
                             conv.complete(LocalCall("spline_basis").integer("degree", 3)),
                             sum,
                             LocalCall(sum).list("dims", {0}),
                             LocalCall(sum).list("dims", {1}),
                             uniform(kFloat16, 1200000, -1, 2)};
  for (const LocalCall& call : calls) {
    const auto same_bytes = [](const Buffer& a, const Buffer& b) {
      return std::memcmp(a.data, b.data, a.size() * size_of(a.type)) == 0;
    };
    EXPECT_TRUE(std::ranges::equal(cpu(1).run(call), cpu(3).run(call), same_bytes))
        << "call " << &call - calls;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, EachLevel, testing::Values("baseline", "avx2", "avx512"),
                         [](const auto& level) { return level.param; });

}  // namespace
}  // namespace opconform::impl::cpu
