// The judge, the generator and the shrinker of graphs. The self-test has whole optimisers.
#include <gmock/gmock.h>

#include "properties/graph/calls.hpp"
#include "properties/tests/support.hpp"
#include "reference/graph/bounds.hpp"

namespace opconform::graph {
namespace {

using enum DType;
using opconform::testing::FunctionBackend;
using opconform::testing::judge_outputs;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Tensor vector_of(const std::vector<double>& values, DType dtype = kFloat32) {
  return Tensor::of_reals(dtype, {std::ssize(values)}, values);
}

// Its first leaf, x, is the input. Each node's result is called by the node's place.
Call graph_of(std::map<std::string, Tensor> leaves, std::vector<Node> nodes) {
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i].results = {std::to_string(i)};
  const Names outputs = nodes.back().results;
  return graph_call({std::move(leaves), {"x"}, std::move(nodes), outputs});
}

Outcome outcome_of(const Call& call, const Tensor& output) {
  return judge_outputs(call, {output}).outcome;
}

// Each node by the reference, and rounded to its type.
std::vector<Tensor> run_nodes(const Call& call, const std::function<void(Call&)>& spoil = {}) {
  const Program program = program_of(call);
  std::map<std::string, Tensor> values = program.leaves;
  for (const Node& node : program.nodes) {
    Call part = call_of(node, [&](const Input&, const std::string& name) { return values[name]; });
    if (spoil) spoil(part);
    values[node.results[0]] = op_named(part.op).evaluate(part, {})[0];
  }
  std::vector<Tensor> outputs;
  for (const std::string& name : program.outputs) outputs.push_back(values[name]);
  return outputs;
}

std::vector<Check> quick_checks(DType dtype) {
  return checks_for({&op_named("graph"), dtype, {}, all_dtypes(), Effort::kQuick, {}, 2});
}

TEST(GraphJudge, SmallIntegersHaveNoTolerance) {
  const Call call = graph_of({{"x", vector_of({3, -5})}, {"c", vector_of({7, 2})}},
                             {node_of("mul", {"x", "c"}), node_of("sub", {"0", "x"})});
  EXPECT_EQ(outcome_of(call, vector_of({18, -5})), Outcome::kPass);
  EXPECT_EQ(outcome_of(call, vector_of({next_above(kFloat32, 18), -5})), Outcome::kFail);
}

TEST(GraphJudge, ACastThatMayBeUndefinedMayBeRefused) {
  const auto outcome_if_refused = [](double x) {
    const Call call = graph_of(
        {{"x", vector_of({x})}, {"c", vector_of({0})}},
        {node_of("mul", {"x", "c"}), node_of("cast", {"0"}, {{"dtype", std::string("int32")}})});
    return judge({{call}}, {{Reply::Status::kRefused}}, {}, Oracle::kAuto).outcome;
  };
  EXPECT_EQ(outcome_if_refused(HUGE_VAL), Outcome::kInconclusive);
  EXPECT_EQ(outcome_if_refused(3), Outcome::kFail);
}

TEST(GraphJudge, ASumMayBeRegrouped) {
  const Call call = graph_of({{"x", vector_of({1})}, {"c", vector_of({0x1p30})}},
                             {node_of("add", {"x", "c"}), node_of("sub", {"0", "c"})});
  for (const double either : {0, 1})
    EXPECT_LE(outcome_of(call, vector_of({either})), Outcome::kPass);
  EXPECT_EQ(outcome_of(call, vector_of({0x1p20})), Outcome::kFail);
}

TEST(GraphJudge, ACastBetweenRealsMayBeDroppedAndOneToAnIntegerMayNot) {
  const auto through = [](const std::string& dtype) {
    return graph_of({{"x", vector_of({2049.5})}},
                    {node_of("cast", {"x"}, {{"dtype", dtype}}),
                     node_of("cast", {"0"}, {{"dtype", std::string("float32")}})});
  };
  EXPECT_EQ(outcome_of(through("float16"), vector_of({2050})), Outcome::kPass);
  EXPECT_EQ(outcome_of(through("float16"), vector_of({2049.5})), Outcome::kPass);
  EXPECT_EQ(outcome_of(through("int32"), vector_of({2049})), Outcome::kPass);
  EXPECT_EQ(outcome_of(through("int32"), vector_of({2049.5})), Outcome::kFail);
}

TEST(GraphJudge, ANormOfALongRowShowsAnErrorOfAFewThousandths) {
  std::vector<double> row(768);
  for (size_t i = 0; i < row.size(); ++i) row[i] = static_cast<double>(i % 7) - 3;
  const Call call = graph_of(
      {{"x", vector_of(row)}},
      {node_of("neg", {"x"}), node_of("layer_norm", {"0"}, {{"axes", int64_t{1}}, {"eps", 0.0}})});
  std::vector<double> out = run_nodes(call)[0].reals();
  EXPECT_EQ(outcome_of(call, vector_of(out)), Outcome::kPass);
  for (double& value : out) value *= 1.003;
  EXPECT_EQ(outcome_of(call, vector_of(out)), Outcome::kFail);
}

// Each of these chains was reported against a real optimiser.
TEST(GraphJudge, AFusedReluKeepsNan) {
  const Call call = graph_of(
      {{"x", vector_of({NAN, 1}).reshaped({2, 1})}, {"m", vector_of({0})}, {"v", vector_of({1})}},
      {node_of("batch_norm", {"x", "m", "v"}, {{"eps", 0.0}}), node_of("relu", {"0"})});
  EXPECT_EQ(outcome_of(call, vector_of({NAN, 1}).reshaped({2, 1})), Outcome::kPass);
  EXPECT_EQ(outcome_of(call, vector_of({0, 1}).reshaped({2, 1})), Outcome::kFail);
}

TEST(GraphJudge, ASquareWrapsBeforeItsAbs) {
  const Call call = graph_of({{"x", vector_of({12}, kInt8)}},
                             {node_of("mul", {"x", "x"}), node_of("abs", {"0"})});
  EXPECT_EQ(outcome_of(call, vector_of({112}, kInt8)), Outcome::kPass);
  EXPECT_EQ(outcome_of(call, vector_of({-112}, kInt8)), Outcome::kFail);
}

TEST(GraphJudge, AnUpdateComesBeforeItsReader) {
  const Call call = graph_of(
      {{"x", vector_of({0})},
       {"i", vector_of({0, 0}, kInt64)},
       {"s", vector_of({0.75, 0.75})},
       {"h", vector_of({0.5})}},
      {node_of("index_add", {"x", "i", "s"}, {{"dim", int64_t{0}}}), node_of("mul", {"0", "h"})});
  EXPECT_EQ(outcome_of(call, vector_of({0.75})), Outcome::kPass);
  EXPECT_EQ(outcome_of(call, vector_of({0})), Outcome::kFail);
}

TEST(GraphChecks, NodesRunOneByOnePassEveryKind) {
  FunctionBackend backend([](const Call& call) { return run_nodes(call); });
  for (const DType dtype : {kFloat16, kBFloat16, kFloat64, kInt64}) {
    for (const Check& check : quick_checks(dtype)) {
      const CheckResult result = run_check(check, backend, {}, {});
      EXPECT_EQ(result.outcome, Outcome::kPass) << check.name();
    }
  }
}

TEST(GraphChecks, DeepGraphsAreExactAndReachTwelveNodes) {
  std::set<size_t> sizes;
  for (const Check& check : quick_checks(kFloat32)) {
    for (int index = 0; check.kind.name == "deep" && index < 60; ++index) {
      const Program program = program_of(generate_case(check, 1, index).calls[0]);
      sizes.insert(program.nodes.size());
      const Tensor radii = Bounds(program, {})[program.outputs[0]].radii();
      EXPECT_THAT(radii.reals(), ::testing::Each(0));
    }
  }
  EXPECT_EQ(*sizes.rbegin(), 12);
}

TEST(GraphChecks, AFailureShrinksToItsNodeAndPrintsAsAssignments) {
  FunctionBackend backend([](const Call& call) {
    return run_nodes(call, [](Call& part) { part.op = part.op == "sub" ? "add" : part.op; });
  });
  const std::vector<Check> checks = quick_checks(kFloat32);
  const Check& deep = *std::ranges::find(checks, "graph/float32/deep", &Check::name);
  const Failure failure = run_check(deep, backend, {}, {}).failure.value();
  EXPECT_EQ(program_of(failure.smallest.calls[0]).nodes.size(), 1);
  EXPECT_THAT(describe(failure), Contains(HasSubstr("t0 = sub(")));
  EXPECT_THAT(describe(failure), Contains("trigger: node sub"));
}

TEST(GraphCalls, ABrokenProgramIsNamed) {
  Call call = graph_of({{"x", vector_of({1})}}, {node_of("neg", {"x"})});
  const std::string whole = call.get<std::string>("program");
  const auto why = [&](const std::string& from, const std::string& to) {
    call.at("program") = std::string(whole).replace(whole.find(from), from.size(), to);
    return why_invalid(call, {}).value_or("");
  };
  EXPECT_THAT(why("neg", "graph"), HasSubstr("cannot hold the op 'graph'"));
  EXPECT_THAT(why(R"("x":"x0")", R"("x":"t0")"), HasSubstr("nothing gives the value 't0'"));
  EXPECT_THAT(why("[1]", "[2]"), HasSubstr("another type or shape"));
  EXPECT_THAT(why("nodes", "knots"), HasSubstr("malformed"));
  EXPECT_THAT([&] { why(R"("format":1)", R"("format":2)"); },
              ThrowsMessage<UserError>(HasSubstr("newer opconform")));
}

}  // namespace
}  // namespace opconform::graph
