#include <gmock/gmock.h>

#include <algorithm>

#include "properties/cluster/epoch_draw.hpp"
#include "properties/tests/support.hpp"

namespace opconform::cluster {
namespace {

using namespace opconform::testing;
using ::testing::HasSubstr;
using Batch = std::span<Tensor>;

Check epoch_check(const std::string& kind, DType dtype = DType::kFloat32) {
  return check_named("cluster_epoch", dtype, kind, R"({"strided": true, "validates": true})",
                     Effort::kStandard);
}

CheckResult run(const Check& check, const Kernel& kernel, bool shrink = false) {
  FunctionBackend backend(kernel);
  return run_check(check, backend, Declaration::parse(R"({"strided": true, "validates": true})"),
                   {.shrink = shrink});
}

// The reference, with each batch edited afterwards.
Kernel after(void (*edit)(Batch)) {
  return [edit](const Call& call) {
    std::vector<Tensor> out = reference_kernel(call);
    for (size_t i = 0; i < out.size(); i += kResultsPerBatch) edit({&out[i], kResultsPerBatch});
    return out;
  };
}

// The reference, on an edited call.
Kernel before(void (*edit)(Call&)) {
  return [edit](Call call) {
    edit(call);
    return reference_kernel(call);
  };
}

void reverse_axis(Tensor& tensor, int64_t axis) {
  IntList positions(tensor.extent(axis));
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = std::ssize(positions) - 1 - i;
  tensor = tensor.take(axis, positions);
}

// Takes every freedom: nodes and edges in reverse, so that a trim keeps others too, and padding
// edges that end at the last node.
std::vector<Tensor> contrary_kernel(Call call) {
  validate_epoch(call);
  for (const char* name : {"x", "edge_attr", "part"}) reverse_axis(call.tensor(name), 0);
  if (call.has("node_y")) reverse_axis(call.tensor("node_y"), 0);
  Tensor& ends = call.tensor("edge_index");
  reverse_axis(ends, 1);
  const int64_t last = call.tensor("x").extent(0) - 1;
  for (int64_t i = 0; i < ends.size(); ++i) ends.set_integer(i, last - ends.integer(i));
  return after([](Batch out) {
    const int64_t slots = out[kEdgesMask].size();
    for (int64_t edge = 0; edge < slots; ++edge) {
      if (out[kEdgesMask].integer(edge) != 0) continue;
      out[kEdgeIndex].set_integer(slots + edge, out[kX].extent(0) - 1);
    }
  })(call);
}

TEST(ClusterEpoch, EveryCheckPassesABackendThatTakesEveryFreedom) {
  Setting setting = epoch_check("trim").setting;
  setting.opset = kLatestOpSet;
  setting.contract.any_strides = true;
  const std::vector<Check> checks = checks_for(setting);
  EXPECT_EQ(checks.size(), setting.op->checks.size());
  for (const Check& check : checks) {
    const CheckResult result = run(check, contrary_kernel);
    EXPECT_EQ(result.outcome, Outcome::kPass)
        << check.name() << (result.failure ? result.failure->verdict.lines[0] : "");
  }
}

int64_t real_edges(Batch out) { return std::ranges::count(out[kEdgesMask].integers(), 1); }

void drop_last_edge(Batch out) {
  const int64_t edge = real_edges(out) - 1;
  const int64_t slots = out[kEdgesMask].size();
  if (edge < 0 || edge == slots - 1) return;
  IntList rows(slots);
  for (int64_t i = 0; i < slots; ++i) rows[i] = i == edge ? slots - 1 : i;
  out[kEdgeIndex] = out[kEdgeIndex].take(1, rows);
  out[kEdgeAttr] = out[kEdgeAttr].take(0, rows);
  out[kEdgesMask] = out[kEdgesMask].take(0, rows);
}

void swap_first_rows(Tensor& tensor) {
  IntList rows(tensor.extent(0));
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = i < 2 ? 1 - i : i;
  tensor = tensor.take(0, rows);
}

void mask_edge_index(Batch out, int64_t mask) {
  Tensor& ends = out[kEdgeIndex];
  for (int64_t i = 0; i < ends.size(); ++i) ends.set_integer(i, ends.integer(i) & mask);
}

void pad_edges_onto_node_0(Batch out) {
  const int64_t slots = out[kEdgesMask].size();
  out[kEdgeIndex].set_integer(slots - 1, 0);
  out[kEdgeIndex].set_integer(2 * slots - 1, 0);
}

struct Fault {
  const char* kind;
  const char* message;
  Kernel kernel;
};

TEST(ClusterEpoch, EachFaultIsCaughtAndNamed) {
  const std::vector<Fault> faults{
      {"content", "with edge_attr", after([](Batch out) { swap_first_rows(out[kEdgeAttr]); })},
      {"content", "y[0] =", after([](Batch out) { swap_first_rows(out[kY]); })},
      {"content", "is missing", after(drop_last_edge)},
      {"trim", "is missing", after(drop_last_edge)},
      {"content", "padding edge", after(pad_edges_onto_node_0)},
      {"content", "goes from node", after([](Batch out) { reverse_axis(out[kEdgeIndex], 0); })},
      {"content", "ptr[1]", after([](Batch out) { out[kPtr].set_integer(1, 0); })},
      {"content", "graphs_mask", after([](Batch out) { out[kGraphsMask].set_integer(1, 1); })},
      {"content", "has type float32",
       after([](Batch out) { out[kEdgeIndex] = out[kEdgeIndex].as(DType::kFloat32); })},
      {"content", "expected 0 to", after([](Batch out) { out[kEdgeIndex].set_integer(0, -1); })},
      {"content", "the features of no node", before([](Call& call) {
         call.tensor("x") = call.tensor("x").as(DType::kFloat16).as(DType::kFloat32);
       })},
      {"content", "expected exactly", before([](Call& call) { call.at("edge_pad_value") = 0.0; })},
      {"content", "batch", before([](Call& call) { call.at("order") = None{}; })},
      {"last_batch", "nine for each", before([](Call& call) { call.at("drop_last") = true; })},
      {"oversize", "should have refused",
       before([](Call& call) { call.at("oversize") = std::string("trim_nodes_and_edges"); })},
      {"no_padding_node", "no node is left",
       before([](Call& call) { call.at("oversize") = std::string("trim_nodes"); })},
      {"trim", "refused valid",
       before([](Call& call) { call.at("oversize") = std::string("error"); })},
      {"large", "edge", after([](Batch out) { mask_edge_index(out, 0xff); })},
      {"huge", "edge", after([](Batch out) { mask_edge_index(out, 0xffff); })},
      {"many_clusters", "batch 0", before([](Call& call) {
         Tensor& part = call.tensor("part");
         for (int64_t i = 0; i < part.size(); ++i) part.set_integer(i, part.integer(i) & 0xffff);
         call.at("oversize") = std::string("trim_nodes_and_edges");
       })},
  };
  for (const auto& [kind, message, kernel] : faults) {
    const CheckResult result = run(epoch_check(kind), kernel);
    ASSERT_TRUE(result.failure) << kind << ": " << message;
    EXPECT_THAT(result.failure->verdict.lines[0], HasSubstr(message));
  }
}

TEST(ClusterEpoch, AFailureShrinksToAFewNodes) {
  const CheckResult result = run(epoch_check("content"), after(drop_last_edge), true);
  ASSERT_TRUE(result.failure);
  const Call& call = result.failure->smallest.calls.at(0);
  EXPECT_LE(call.tensor("x").size(), 3);
  EXPECT_EQ(call.tensor("edge_index").extent(1), 1);
}

TEST(ClusterEpoch, AwkwardTraitsStayInTheirOwnChecks) {
  for (const char* kind : {"content", "last_batch", "special", "large", "strided", "sequence"}) {
    for (const auto& [feature, cases] : run(epoch_check(kind), reference_kernel).reached) {
      EXPECT_THAT(names_of(~kPartialBatch), ::testing::Not(::testing::Contains(feature))) << kind;
    }
  }
}

// Two clusters in one batch: nodes 0 and 1, then node 2, with the edges 0 -> 1 and 1 -> 2.
Call path_of_three(const std::vector<double>& features, int64_t nodes = 4, int64_t edges = 3) {
  return {"cluster_epoch",
          {{"x", Tensor::of_reals(DType::kFloat32, {3, 1}, features)},
           {"edge_index", edge_index_of({{0, 1}, {1, 2}})},
           {"edge_attr", Tensor::of_reals(DType::kFloat32, {2, 1}, {0.625, 0.75})},
           {"node_y", None{}},
           {"graph_y", Tensor(DType::kInt64, {1})},
           {"part", Tensor::of_integers(DType::kInt64, {3}, {0, 0, 1})},
           {"num_parts", int64_t{2}},
           {"order", None{}},
           {"batch_size", int64_t{2}},
           {"drop_last", false},
           {"num_nodes", nodes},
           {"num_edges", edges},
           {"node_pad_value", 0.0},
           {"edge_pad_value", 0.0},
           {"graph_pad_value", 0.0},
           {"oversize", std::string("trim_nodes_and_edges")}}};
}

TEST(ClusterEpoch, ClustersMustComeInOrder) {
  const Call call = path_of_three({1, 2, 3});
  Call reordered = call;
  reordered.at("order") = IntList{1, 0};
  EXPECT_EQ(judge_outputs(call, reference_kernel(reordered)).cause, "cluster order");
}

TEST(ClusterEpoch, ATrimMayKeepEverySlotIfNoPaddingEdgeIsNeeded) {
  Call kept = path_of_three({1, 2, 3}, 2, 1);
  const Call call = kept;
  kept.at("batch_size") = int64_t{1};
  std::vector<Tensor> out = reference_kernel(kept);
  out.resize(kResultsPerBatch);
  ASSERT_EQ(out[kPtr].integers(), (IntList{0, 2, 2}));
  EXPECT_EQ(judge_outputs(call, out).outcome, Outcome::kPass);
}

TEST(ClusterEpoch, TwinsNeverFailARightAnswerAndNeverPassOne) {
  for (const int64_t nodes : {3, 4}) {
    const Call call = path_of_three({1, 1, 1}, nodes);
    EXPECT_EQ(judge_outputs(call, reference_kernel(call)).outcome, Outcome::kInconclusive);
    EXPECT_EQ(judge_outputs(call, contrary_kernel(call)).outcome, Outcome::kInconclusive);
  }
  const Call call = path_of_three({1, 1, 1});
  EXPECT_EQ(judge_outputs(call, after(drop_last_edge)(call)).cause, "missing edge");
}

TEST(ClusterEpoch, SubnormalsMayBeFlushedOnlyByContract) {
  const Call call = path_of_three({0x1p-140, 2, 3});
  const std::vector<Tensor> flushed = reference_kernel(path_of_three({0, 2, 3}));
  EXPECT_TRUE(judge_outputs(call, flushed).failed());
  EXPECT_EQ(judge_outputs(call, flushed, R"({"subnormals": "flush"})").outcome, Outcome::kPass);
}

TEST(ClusterEpoch, TheJudgeSurvivesAnyDamageToOneElement) {
  const Call call = path_of_three({1, 2, 3});
  const std::vector<Tensor> right = reference_kernel(call);
  for (size_t result = 0; result < right.size(); ++result) {
    for (int64_t flat = 0; flat < right[result].size(); ++flat) {
      std::vector<Tensor> out = right;
      out[result].set_real(flat, out[result].real(flat) == 0 ? 1 : 0);
      EXPECT_TRUE(judge_outputs(call, out).failed()) << result << " " << flat;
    }
  }
}

TEST(InertPadding, SeesAPaddingEdgeOnARealNodeByItself) {
  const Case test{{path_of_three({0.5, 0.625, 0.75})}, "inert_padding"};
  const auto outcome = [&](const Kernel& kernel) {
    const std::vector<Reply> replies{{Reply::Status::kAnswered, kernel(test.calls[0])}};
    return law_named(test.law).judge(test, replies, {}).outcome;
  };
  EXPECT_EQ(outcome(contrary_kernel), Outcome::kPass);
  EXPECT_EQ(outcome(after(pad_edges_onto_node_0)), Outcome::kFail);
}

}  // namespace
}  // namespace opconform::cluster
