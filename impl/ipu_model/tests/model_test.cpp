#include "impl/ipu_model/model.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "impl/support/local_call.hpp"

namespace opconform::impl::ipu {
namespace {

using ::testing::AnyOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using enum Type;

Buffer buffer(Type type, const Shape& shape, const std::vector<double>& values) {
  Buffer result(type, shape);
  result.assign(values);
  return result;
}

Buffer filled(Type type, const Shape& shape, double value) {
  return buffer(type, shape, std::vector<double>(Buffer(type, shape).size(), value));
}

Backend model(const Options& options = {}) {
  Backend backend;
  describe(options, backend);
  return backend;
}

// Along the last axis.
Buffer reduced(const char* op, const Buffer& x, const Options& options = {},
               const char* dtype = nullptr) {
  LocalCall call(op);
  call.tensor("x", x).list("dims", {-1}).flag("keepdim", false);
  return (dtype != nullptr ? call.string("dtype", dtype) : call.none("dtype"))
      .run(model(options))
      .at(0);
}

TEST(IpuModel, SaysThatItIsASoftwareModelAndHasNoBackwardOp) {
  const Backend backend = model();
  EXPECT_THAT(backend.version, HasSubstr("software model"));
  for (const auto& op : backend.ops) EXPECT_THAT(op.first, ::testing::Not(HasSubstr("backward")));
  EXPECT_THROW(reduced("reduce_sum", filled(kFloat64, {2}, 1)), Unsupported);
}

TEST(IpuModel, NamesAWrongOption) {
  const auto refuses = [](const char* text) { return ThrowsMessage<Refusal>(HasSubstr(text)); };
  EXPECT_THAT([] { model({{"overflow", "wrap"}}); }, refuses("saturate or nan"));
  EXPECT_THAT([] { model({{"seed", "-1"}}); }, refuses("unsigned"));
  EXPECT_THAT([] { model({{"tiles", "4"}}); }, refuses("overflow, rounding, seed"));
}

TEST(IpuModel, Float16OverflowSaturatesOrGivesNan) {
  const Buffer x = filled(kFloat16, {2}, -60000);
  EXPECT_THAT(reduced("reduce_sum", x).reals(), ElementsAre(-65504));
  EXPECT_TRUE(std::isnan(reduced("reduce_sum", x, {{"overflow", "nan"}}).reals()[0]));
}

TEST(IpuModel, SumsHaveFloat32PartialsAndAMeanDividesTheRoundedSum) {
  EXPECT_THAT(reduced("reduce_sum", filled(kFloat16, {5000}, 1)).reals(), ElementsAre(5000));
  EXPECT_THAT(reduced("reduce_mean", filled(kFloat16, {2}, 60000)).reals(), ElementsAre(32752));
}

TEST(IpuModel, NansumConvertsLate) {
  const Buffer x = buffer(kFloat32, {3}, {70000, NAN, -69000});
  EXPECT_THAT(reduced("reduce_nansum", x, {}, "float16").reals(), ElementsAre(1000));
}

TEST(IpuModel, FlushesFloat32SubnormalsOnly) {
  EXPECT_THAT(reduced("reduce_sum", filled(kFloat32, {4}, 0x1p-127)).reals(), ElementsAre(0));
  EXPECT_THAT(reduced("reduce_sum", filled(kFloat16, {2}, 0x1p-24)).reals(), ElementsAre(0x1p-23));
}

TEST(IpuModel, IntegerSumsWrapAt32Bits) {
  const Buffer sum = reduced("reduce_sum", buffer(kInt32, {2}, {0x1p31 - 1, 1}));
  EXPECT_EQ(sum.type, kInt32);
  EXPECT_THAT(sum.reals(), ElementsAre(-0x1p31));
}

TEST(IpuModel, StochasticRoundingIsUnbiasedAndSeeded) {
  constexpr int kSamples = 4096;
  const Buffer x = filled(kFloat32, {kSamples, 1}, 1024.25);
  const auto draw = [&](const char* seed) {
    return reduced("reduce_sum", x, {{"rounding", "stochastic"}, {"seed", seed}}, "float16")
        .reals();
  };
  const std::vector<double> rounded = draw("1");
  EXPECT_THAT(rounded, Each(AnyOf(1024, 1025)));
  const double five_sigma = 5 * std::sqrt(0.25 * 0.75 / kSamples);
  EXPECT_NEAR(std::reduce(rounded.begin(), rounded.end()) / kSamples, 1024.25, five_sigma);
  EXPECT_EQ(rounded, draw("1"));
  EXPECT_NE(rounded, draw("2"));
}

TEST(IpuModel, AFloat16WeightingStallsAt2048) {
  const Buffer x = filled(kFloat16, {1, 3000}, 1);
  const Buffer weight = filled(kFloat16, {1, 3000, 1}, 1);
  const Buffer basis = filled(kFloat16, {1, 1}, 1);
  const Buffer index = filled(kInt32, {1, 1}, 0);
  LocalCall call("spline_weighting");
  call.tensor("x", x).tensor("weight", weight).tensor("basis", basis).tensor("weight_index", index);
  EXPECT_THAT(call.run(model()).at(0).reals(), ElementsAre(2048));
}

TEST(IpuModel, AProductHasFloat32PartialsAndIsRoundedBeforeItsBias) {
  const Buffer ones = filled(kFloat16, {1, 4097}, 1);
  const Buffer bias = filled(kFloat16, {1}, -4096);
  LocalCall call("linear");
  call.tensor("x", ones).tensor("weight", ones).tensor("bias", bias);
  EXPECT_THAT(call.run(model()).at(0).reals(), ElementsAre(0));
}

TEST(IpuModel, AFloat16FunctionSaturatesUnlessItsOperandIsInfinite) {
  const Buffer x = buffer(kFloat16, {3}, {12, 60000, INFINITY});
  EXPECT_THAT(LocalCall("exp").tensor("x", x).run(model()).at(0).reals(),
              ElementsAre(65504, 65504, INFINITY));
}

TEST(IpuModel, TheLinearPieceIsEvaluatedInExpandedForm) {
  const Buffer pseudo = filled(kFloat16, {1, 1}, 0x1p-13);
  const Buffer size = filled(kInt32, {1}, 2);
  const Buffer open = filled(kUInt8, {1}, 1);
  LocalCall call("spline_basis");
  call.tensor("pseudo", pseudo).tensor("kernel_size", size).tensor("is_open_spline", open);
  const std::vector<Buffer> out = call.integer("degree", 1).run(model());
  EXPECT_THAT(out.at(0).reals(), ElementsAre(1, 0x1p-12));
  EXPECT_THAT(out.at(1).integers(), ElementsAre(0, 1));
}

}  // namespace
}  // namespace opconform::impl::ipu
