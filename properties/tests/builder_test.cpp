#include "properties/generate/builder/builder.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "properties/generate/builder/pairs.hpp"
#include "properties/tests/support.hpp"

namespace opconform::builder {
namespace {

using enum DType;
using opconform::testing::FunctionBackend;
using opconform::testing::Kernel;
using opconform::testing::reference_kernel;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr const char* kEverything = R"({"strided": true, "any_strides": true, "validates": true})";

Check check_of(const Op& op, DType dtype, const std::string& kind, Effort effort) {
  const Contract contract = Declaration::parse(kEverything).contract_for(op.name);
  const auto found = std::ranges::find(op.checks, kind, &CheckKind::name);
  const Setting setting{&op, dtype, contract, all_dtypes(), effort, {}, kLatestOpSet};
  return {setting, *found, found->count ? found->count(setting) : found->cases};
}

CheckResult run(const Check& check, const Kernel& kernel) {
  FunctionBackend backend(kernel);
  return run_check(check, backend, Declaration::parse(kEverything), {});
}

TEST(Covering, HoldsEveryPairAndTripleThatCanMeetInFewRows) {
  Table table(6, {"", std::vector<Option>(4)});
  table[0].options[1].needs = table[1].options[2].denies = 1;
  for (const int size : {2, 3}) {
    const std::vector<Combination> wanted = combinations_of(table, size);
    EXPECT_EQ(wanted.size(), size == 2 ? 15 * 16 - 1 : 20 * 64 - 16);
    std::vector<Row> rows = cover(table, wanted, 1);
    EXPECT_LT(rows.size(), wanted.size() / 6);
    for (Row& row : rows) row = completed(table, row, 1);
    for (const Row& row : rows) EXPECT_FALSE(row[0] == 1 && row[1] == 2);
    for (const Combination& cells : wanted) {
      EXPECT_TRUE(std::ranges::any_of(rows, [&](const Row& row) {
        return std::ranges::all_of(cells,
                                   [&](Cell cell) { return row[cell.choice] == cell.option; });
      }));
    }
  }
}

TEST(Builder, ReachesThePairsThatItPlansAndTellsThoseMissed) {
  const Check check =
      check_of(op_named("reduce_max"), kFloat16, "crossed_views", Effort::kStandard);
  PairTally tally(check);
  EXPECT_EQ(tally.coverage().missed.size(), check.kind.pairs(check.setting).size());
  for (int index = 0; index < check.count; ++index) tally.add(generate_case(check, 1, index));
  EXPECT_THAT(tally.coverage().missed, IsEmpty());
  EXPECT_GT(tally.coverage().reached, 200);
}

TEST(Builder, AFailingChecksResultListsThePairsThatItMissed) {
  const Kernel kernel = [](const Call& call) {
    return call.get<bool>("keepdim") ? std::vector<Tensor>{} : reference_kernel(call);
  };
  const Check check = check_of(op_named("reduce_any"), kBool, "crossed", Effort::kStandard);
  const PairCoverage pairs = run(check, kernel).pairs;
  EXPECT_EQ(pairs.planned(), check.kind.pairs(check.setting).size());
  EXPECT_THAT(pairs.missed, ::testing::Contains(::testing::HasSubstr("keepdim: true")));
}

TEST(Builder, TheReferencePassesEveryKindOfOpSet2) {
  for (const char* op : {"reduce_mean", "spline_weighting", "spline_conv_backward"}) {
    for (const char* kind :
         {"crossed", "crossed_views", "any_strides", "crossed_invalid", "repetition"}) {
      Check check = check_of(op_named(op), kFloat32, kind, Effort::kQuick);
      check.count = std::min(check.count, 4);
      EXPECT_EQ(run(check, reference_kernel).outcome, Outcome::kPass) << check.name();
    }
  }
}

TEST(Builder, InvalidCasesAreInvalid) {
  for (const char* op : {"reduce_max", "spline_basis", "spline_weighting_backward_weight"}) {
    const Check check = check_of(op_named(op), kFloat32, "crossed_invalid", Effort::kStandard);
    for (int index = 0; index < check.count; ++index) {
      EXPECT_TRUE(why_invalid(generate_case(check, 1, index).calls[0], {})) << op << index;
    }
  }
}

TEST(Builder, GeneratesFromASignatureAlone) {
  using namespace input;
  const Signature matmul{
      "matmul",         {data("a", "~MK"), data("b", "~KN"), data("bias", "N").or_none()},
      {{"out", "~MN"}}, real_dtypes(),
      Fold::kProducts,  "K"};
  Op op = op_from(matmul);
  op.checks = crossed_checks(matmul);
  const Check check = check_of(op, kFloat32, "crossed_views", Effort::kQuick);
  std::set<int64_t> ranks;
  for (int index = 0; index < check.count; ++index) {
    Draw draw(check.setting, index, check.count, index, index);
    const Call call = check.kind.generate(draw).calls[0];
    EXPECT_NO_THROW(op.validate(call, {}));
    ranks.insert(call.tensor("a").rank());
  }
  EXPECT_GT(ranks.size(), 2);
}

// The example of docs/adding-an-op.md.
TEST(Builder, ASignatureWithAFormulaIsAWholeOp) {
  using namespace input;
  Signature linear{.name = "linear",
                   .inputs = {data("x", "MK"), data("weight", "NK"), data("bias", "N")},
                   .outputs = {{"out", "MN"}},
                   .dtypes = real_dtypes()};
  linear.formula = [](Evaluator& in, const Call& call, DType) {
    const Tensor& x = call.tensor("x");
    const Tensor& weight = call.tensor("weight");
    const Product product{"mk,nk->mn", {x, weight}};
    const Product bias{"n->mn", {call.tensor("bias")}};
    return std::vector{in.contract({x.extent(0), weight.extent(0)}, {product, bias}, {}, 1)};
  };
  const Op op = op_from(linear);
  const auto half = [](const Shape& shape, const std::vector<double>& values) {
    return Tensor::of_reals(DType::kFloat16, shape, values);
  };
  const Call call{"linear",
                  {{"x", half({1, 2}, {2048, 1})},
                   {"weight", half({1, 2}, {1, 1})},
                   {"bias", half({1}, {-2048})}}};
  EXPECT_THAT(op.evaluate(call, {})[0].reals(), ElementsAre(1));
  for (const auto& [given, fails] : {std::pair{1.0, false}, {0, false}, {-2, true}}) {
    EXPECT_EQ(op.judge(call, {half({1, 1}, {given})}, {}, Tier::kPrecise).failed(), fails) << given;
  }
}

std::vector<Call> calls_in(const std::string& op, DType dtype, const std::string& kind) {
  const Check check = check_of(op_named(op), dtype, kind, Effort::kStandard);
  std::vector<Call> calls;
  for (int index = 0; index < check.count; ++index) {
    calls.push_back(generate_case(check, 1, index).calls[0]);
  }
  return calls;
}

TEST(Narrow, AKindOfShapeSendsNoViewNoNanAndNoType) {
  for (const char* op : {"reduce_sum", "spline_conv"}) {
    for (const Call& call : calls_in(op, kBFloat16, "exact")) {
      EXPECT_THAT(data_types(call), ::testing::Each(kBFloat16));
      EXPECT_THAT(call.twins, IsEmpty());
      const std::vector<double> x = call.tensor("x").reals();
      EXPECT_TRUE(std::ranges::all_of(x, [](double value) { return std::isfinite(value); }));
      EXPECT_FALSE(call.tensor("x").layout());
    }
  }
}

TEST(Narrow, AxesWalksEverySetOfAxesToRankFour) {
  std::set<std::vector<bool>> sets;
  for (const Call& call : calls_in("reduce_any", kBool, "axes")) {
    const Signature& signature = *op_named(call.op).signature;
    sets.insert(folded_axes(signature, call, signature.inputs[0]));
  }
  EXPECT_EQ(sets.size(), 1 + 3 + 7 + 15);
}

TEST(Narrow, TheCostliestLengthsGoToTheFirstTwoTypes) {
  const auto longest = [](DType dtype) {
    return calls_in("reduce_any", dtype, "wide").back().tensor("x").size();
  };
  EXPECT_GT(longest(kFloat16), 1 << 20);
  EXPECT_LT(longest(kInt32), 1 << 18);
}

TEST(Narrow, ALadderHasEachDegreeInBothDirections) {
  const Tensor edges = calls_in("spline_conv", kFloat32, "blocked").back().tensor("edge_index");
  for (const int64_t row : {0, 1}) {
    const std::vector<int64_t> ends = edges.take(0, {row}).integers();
    std::set<int64_t> degrees;
    for (const int64_t node : std::set(ends.begin(), ends.end())) {
      degrees.insert(std::ranges::count(ends, node));
    }
    EXPECT_THAT(degrees, ::testing::IsSupersetOf({3, 4, 5, 255, 256, 257, 513}));
  }
}

TEST(Shrinker, KeepsAViewReversed) {
  const Kernel kernel = [](Call call) {
    Tensor& x = call.tensor("x");
    if (x.is_reversed() && x.size() > 1) x = Tensor(x.dtype(), x.shape());
    return reference_kernel(call);
  };
  const Check check = check_of(op_named("reduce_sum"), kFloat32, "any_strides", Effort::kQuick);
  const Tensor x = run(check, kernel).failure.value().smallest.calls[0].tensor("x");
  EXPECT_EQ(x.size(), 2);
  EXPECT_TRUE(x.is_reversed());
}

TEST(Shrinker, KeepsATensorGivenTwice) {
  const Kernel kernel = [](Call call) {
    if (call.twin_of(2)) call.at("basis") = Tensor(kFloat32, call.tensor("basis").shape());
    return reference_kernel(call);
  };
  const Check check = check_of(op_named("spline_weighting"), kFloat32, "crossed", Effort::kQuick);
  const Call call = run(check, kernel).failure.value().smallest.calls[0];
  EXPECT_THAT(call.tensor("x").shape(), ElementsAre(1, 1));
  EXPECT_EQ(call.twin_of(2), 0);
}

}  // namespace
}  // namespace opconform::builder
