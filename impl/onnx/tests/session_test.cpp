#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <onnx/onnx_pb.h>

#include <numeric>
#include <set>

#include "impl/onnx/ops.hpp"
#include "impl/support/local_call.hpp"

namespace opconform::impl {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr const char* kPair =
    R"(initializer { name: "x" data_type: 1 dims: 2 float_data: [3, 4] })";

// Its random kernel gives `low` and notes each seed, and its sum takes all axes.
class Session : public ::testing::Test {
 protected:
  std::vector<Buffer> run(const std::string& graph, int64_t runs = 1, uint64_t seed = 0) {
    Backend backend;
    backend.ops["random_uniform"] = [this](Call& call) {
      seeds.push_back(call.unsigned_integer("seed"));
      const View out = call.output(type_named(call.string("dtype")), call.list("shape"));
      out.assign(std::vector(out.size(), call.real("low")));
    };
    backend.ops["reduce_sum"] = [this](Call& call) {
      dims = call.has("dims") ? call.list("dims") : Shape{};
      const std::vector<double> terms = call.tensor("x").reals();
      call.output(Type::kFloat32, {}).assign(std::vector{std::reduce(terms.begin(), terms.end())});
    };
    add_onnx_ops(backend, dialect);
    onnx::ModelProto model;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(graph, model.mutable_graph()));
    std::string bytes = model.SerializeAsString();
    return LocalCall("onnx_run")
        .tensor("model", {bytes.data(), Type::kUInt8, {std::ssize(bytes)}, {1}})
        .unsigned_integer("seed", seed)
        .integer("runs", runs)
        .run(backend);
  }

  std::string refusal(const std::string& graph) {
    try {
      run(graph);
    } catch (const Refusal& error) {
      return error.what();
    }
    return "an answer";
  }

  OnnxDialect dialect = OnnxDialect::kStandard;
  std::vector<uint64_t> seeds;
  Shape dims;
};

std::string like(const std::string& output, const std::string& attribute = "") {
  return R"(node { op_type: "RandomUniformLike" input: "x" output: ")" + output + "\" " +
         attribute + R"( } output { name: ")" + output + "\" }";
}

TEST_F(Session, LowersLikeToRandomUniformWithItsDtype) {
  const auto results = run(kPair + like("a", R"(attribute { name: "dtype" i: 10 }
                                                attribute { name: "low" f: 0.5 })") +
                           like("b"));
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[0].type, Type::kFloat16);
  EXPECT_THAT(results[0].reals(), ElementsAre(0.5, 0.5));
  EXPECT_EQ(std::string(results[2].as<char>(), results[2].size()),
            "RandomUniform float16\nRandomUniform float32\n");
}

TEST_F(Session, ReadsAxesFromAnAttributeOrAnInitializer) {
  const std::string sum =
      R"(output { name: "s" } node { op_type: "ReduceSum" output: "s" input: "x" )";
  EXPECT_THAT(run(kPair + sum + R"(attribute { name: "axes" ints: -1 } })")[0].reals(),
              ElementsAre(7));
  EXPECT_THAT(dims, ElementsAre(-1));
  run(kPair + sum + R"(input: "k" } initializer { name: "k" data_type: 7 dims: 1 int64_data: 0 })");
  EXPECT_THAT(dims, ElementsAre(0));
}

TEST_F(Session, SeedsEachNodeAndRunApartAndReplaysThem) {
  for (const uint64_t seed : {0UL, 1UL, 1UL << 63, 0UL})
    run(kPair + like("a") + like("b"), 2, seed);
  EXPECT_EQ(std::set(seeds.begin(), seeds.end()).size(), 12);
  EXPECT_TRUE(std::equal(seeds.begin() + 12, seeds.end(), seeds.begin()));
}

TEST_F(Session, ASeedAttributeOverridesTheSessionSeed) {
  for (const uint64_t seed : {1, 2})
    run(kPair + like("a", R"(attribute { name: "seed" f: 0 })"), 1, seed);
  EXPECT_EQ(seeds.at(0), seeds.at(1));
}

TEST_F(Session, RefusesByName) {
  EXPECT_EQ(refusal(R"(node { op_type: "Relu" })"), "unsupported node Relu");
  EXPECT_EQ(refusal(R"(node { op_type: "ReduceSum" domain: "own" })"),
            "unsupported node own.ReduceSum");
  EXPECT_THAT(refusal(kPair + like("a", R"(attribute { name: "mean" })")), HasSubstr("'mean'"));
  EXPECT_THAT(refusal(like("a")), HasSubstr("'x' is read before it is defined"));
  EXPECT_THAT(refusal(kPair + like("x")), HasSubstr("'x' is defined twice"));
  EXPECT_THAT(refusal(R"(input { name: "x" })"), HasSubstr("no tensor is given for input x"));
  EXPECT_THAT(refusal(R"(initializer { name: "x" data_type: 1 dims: 3 raw_data: "abcd" })"),
              HasSubstr("does not fit its shape"));
}

TEST_F(Session, PopartRefusesInItsOwnWords) {
  dialect = OnnxDialect::kPopart;
  EXPECT_THAT(
      refusal(kPair + like("a", R"(attribute { name: "seed" f: 1 })")),
      EndsWith(
          ":1: Optional seed attribute is not supported. Use session::setRandomSeed instead."));
  EXPECT_EQ(refusal(R"(initializer { name: "x" data_type: 11 double_data: 1 })" + like("a")),
            "ai.onnx.RandomUniformLike:1 : Unsupported data type requested: DOUBLE");
  EXPECT_EQ(refusal(kPair + like("a", R"(attribute { name: "dtype" i: 11 })")),
            "The data type DOUBLE is not supported in Poplar");
}

}  // namespace
}  // namespace opconform::impl
