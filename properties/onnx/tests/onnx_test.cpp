#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>

#include "properties/generate/draw.hpp"
#include "properties/onnx/judge.hpp"
#include "properties/random/tests/models/sound.hpp"
#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr const char* kPopart = R"({"onnx": "popart"})";

enum class Fault {
  kNone,
  kKeepsLike,
  kLowersToInputType,
  kHidesLoweredGraph,
  kRedrawsForEachReader,
  kNodesShareSeed,
  kRunsShareSeed,
  kSeedPlusRun,
  kIgnoresSeedAttribute,
};

// A session on the reference's reductions and a good generator.
class Session {
 public:
  Session(const Call& call, Fault fault) : run_(onnx_run_of(call)), fault_(fault) {}

  std::vector<Tensor> results() const {
    std::vector<Tensor> outputs;
    for (int64_t run = 0; run < run_.runs; ++run) {
      for (const std::string& name : run_.model.outputs) outputs.push_back(value(name, run, 0));
    }
    std::vector<int64_t> text;
    for (const OnnxNode& node : run_.model.nodes) {
      const bool lowers = node.is_random() && fault_ != Fault::kKeepsLike;
      const bool discards = fault_ == Fault::kLowersToInputType && !node.input.empty();
      const std::string line =
          fmt::format("{} {}\r\n", lowers ? "RandomUniform" : node.op_type,
                      name_of(forms_.at(discards ? node.input : node.output).dtype));
      text.insert(text.end(), line.begin(), line.end());
    }
    if (fault_ == Fault::kHidesLoweredGraph) return outputs;
    outputs.push_back(Tensor::of_integers(DType::kUInt8, {std::ssize(text)}, text));
    return outputs;
  }

 private:
  uint64_t seed_of(const OnnxNode& node, uint64_t run, uint64_t reader) const {
    if (node.seed && fault_ != Fault::kIgnoresSeedAttribute)
      return std::bit_cast<uint32_t>(*node.seed);
    const uint64_t seed = run_.seed + (fault_ == Fault::kSeedPlusRun ? run : 0);
    if (fault_ == Fault::kSeedPlusRun || fault_ == Fault::kRunsShareSeed) run = 0;
    const uint64_t name = fault_ == Fault::kNodesShareSeed ? 0 : node.output[0];
    return Stream(seed).bits() + (name << 16) + (run << 8) + reader;
  }

  const Tensor* given_value(const std::string& name) const {
    for (const auto& [input, tensor] : run_.model.inputs) {
      if (input == name) return &tensor;
    }
    const auto found = run_.model.initializers.find(name);
    return found == run_.model.initializers.end() ? nullptr : &found->second;
  }

  Tensor value(const std::string& name, int64_t run, uint64_t reader) const {
    if (const Tensor* given = given_value(name)) return *given;
    const OnnxNode& node = *std::ranges::find(run_.model.nodes, name, &OnnxNode::output);
    if (node.is_random()) {
      const Uniform uniform = uniform_of(node, forms_);
      const Bits bits = good_engines()[1].seeded(seed_of(node, run, reader));
      return Tensor::of_reals(uniform.dtype, uniform.shape, draw_samples(uniform, bits));
    }
    const Tensor x = value(node.input, run, fault_ == Fault::kRedrawsForEachReader ? 1 : 0);
    return reference_kernel({reduction_op_of(node.op_type),
                             {{"x", x},
                              {"dims", node.axes.empty() ? Value{} : Value{node.axes}},
                              {"keepdim", node.keepdims},
                              {"dtype"}}})[0];
  }

  OnnxRun run_;
  Forms forms_ = forms_of(run_.model);
  Fault fault_;
};

CheckResult run(const Check& check, const Kernel& kernel, const char* contract,
                bool shrink = false) {
  FunctionBackend backend(kernel);
  return run_check(check, backend, Declaration::parse(contract), {.shrink = shrink});
}

std::string cause_of(const char* kind, const Kernel& kernel, const char* contract = "{}") {
  const CheckResult result =
      run(check_named("onnx_run", DType::kFloat16, kind, contract, Effort::kStandard), kernel,
          contract);
  return result.failure ? result.failure->verdict.cause : "a pass";
}

Kernel session_with(Fault fault) {
  return [=](const Call& call) { return Session(call, fault).results(); };
}

OnnxModel sum_of_like(int64_t opset) {
  return {opset,
          {{"x", Tensor(DType::kInt32, {2, 3})}},
          {},
          {{.op_type = "RandomUniformLike",
            .output = "a",
            .input = "x",
            .dtype = DType::kFloat16,
            .low = -2,
            .seed = 0},
           {.op_type = "ReduceSum", .output = "b", .input = "a", .axes = {-1}, .keepdims = false}},
          {"a", "b"}};
}

TEST(OnnxWire, ReadsBackWhatItWrote) {
  for (const int64_t opset : {11, 13, 18, 22}) {
    EXPECT_EQ(onnx_run_of(call_of({sum_of_like(opset)})).model, sum_of_like(opset));
  }
  EXPECT_EQ(forms_of(sum_of_like(11)).at("b").shape, Shape{2});
}

TEST(OnnxWire, MakesAxesAnInputFromOpset13ForASumAnd18ForTheRest) {
  const auto has_axes_input = [](const char* op_type, int64_t opset) {
    OnnxModel model = sum_of_like(opset);
    model.nodes[1].op_type = op_type;
    const Call call = call_of({model});
    const std::vector<int64_t> bytes = call.tensor("model").integers();
    return std::string(bytes.begin(), bytes.end()).find("b_axes") != std::string::npos;
  };
  EXPECT_FALSE(has_axes_input("ReduceSum", 12));
  EXPECT_TRUE(has_axes_input("ReduceSum", 13));
  EXPECT_FALSE(has_axes_input("ReduceMax", 17));
  EXPECT_TRUE(has_axes_input("ReduceMax", 18));
}

TEST(OnnxWire, TellsABrokenModelFromOneThatItCannotJudge) {
  Call call = call_of({sum_of_like(11)});
  call.at("x") = Tensor(DType::kInt32, {2, 4});
  EXPECT_THAT(why_invalid(call, {}).value(), HasSubstr("another type or shape"));
  call.at("model") = call.tensor("model").take(0, {0, 1, 2});
  EXPECT_THAT(why_invalid(call, {}).value(), HasSubstr("serialized ModelProto"));
  OnnxModel model = sum_of_like(11);
  model.nodes[1].op_type = "ReduceProd";
  EXPECT_THROW(why_invalid(call_of({model}), {}), UserError);
}

TEST(OnnxRun, ASoundSessionPassesEveryCheck) {
  const Op& op = op_named("onnx_run");
  for (const char* declared : {R"({"validates": true})", kPopart}) {
    const Contract contract = Declaration::parse(declared).contract_for(op.name);
    const DType dtype = contract.onnx_popart ? DType::kFloat32 : DType::kBFloat16;
    const Kernel kernel = [&](const Call& call) {
      op.validate(call, contract);
      return Session(call, Fault::kNone).results();
    };
    for (const Check& check : checks_for({&op, dtype, contract, all_dtypes(), Effort::kStandard})) {
      EXPECT_EQ(run(check, kernel, declared).outcome, Outcome::kPass) << check.name();
    }
  }
}

TEST(OnnxRun, EachFaultFailsItsCheck) {
  using enum Fault;
  EXPECT_EQ(cause_of("lowering", session_with(kKeepsLike)), "lowering");
  EXPECT_EQ(cause_of("lowering", session_with(kLowersToInputType)), "lowering");
  EXPECT_EQ(cause_of("lowering", session_with(kHidesLoweredGraph)), "a pass");
  EXPECT_EQ(cause_of("lowering", session_with(kHidesLoweredGraph), kPopart), "lowering");
  EXPECT_EQ(cause_of("reductions", session_with(kRedrawsForEachReader)), "value");
  EXPECT_EQ(cause_of("nodes", session_with(kNodesShareSeed)), "shared stretch");
  EXPECT_EQ(cause_of("runs", session_with(kRunsShareSeed)), "shared stretch");
  EXPECT_EQ(cause_of("seeds", session_with(kSeedPlusRun)), "shared stretch");
  EXPECT_EQ(cause_of("seed_attribute", session_with(kIgnoresSeedAttribute)), "seed attribute");
  EXPECT_EQ(cause_of("refusals", session_with(kNone), kPopart), "not refused");
  const Kernel terse = [](const Call&) -> std::vector<Tensor> { throw InvalidInput("no"); };
  EXPECT_EQ(cause_of("refusals", terse, kPopart), "refusal text");
  EXPECT_EQ(cause_of("shape", [](const Call&) { return std::vector<Tensor>(); }), "output count");
}

TEST(OnnxRun, AFailureShrinksToTwoNodesAndShowsThem) {
  const CheckResult result = run(check_named("onnx_run", DType::kFloat32, "nodes"),
                                 session_with(Fault::kNodesShareSeed), "{}", true);
  ASSERT_TRUE(result.failure);
  const OnnxModel model = onnx_run_of(result.failure->smallest.calls.at(0)).model;
  ASSERT_EQ(model.nodes.size(), 2);
  EXPECT_LE(element_count(model.nodes[0].shape), 8);
  EXPECT_THAT(result.failure->verdict.lines, Contains(HasSubstr("= RandomUniform(shape=[")));
}

}  // namespace
}  // namespace opconform::testing
