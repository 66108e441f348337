// The checks, the judges and the shrinking of op set 2.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "properties/probe/probe.hpp"
#include "properties/tests/admits.hpp"
#include "properties/tests/support.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/ops/ops.hpp"
#include "reference/signature.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

constexpr const char* kEveryPromise =
    R"({"strided": true, "any_strides": true, "validates": true, "batch_invariant": true})";

Setting setting_of(const std::string& op, DType dtype, Effort effort = Effort::kQuick) {
  return {&op_named(op),
          dtype,
          Declaration::parse(kEveryPromise).contract_for(op),
          all_dtypes(),
          effort,
          {},
          2};
}

Check check_in(const Setting& setting, const std::string& kind) {
  const std::vector<Check> checks = checks_for(setting);
  return checks.at(std::ranges::find(checks, kind, [](const Check& one) { return one.kind.name; }) -
                   checks.begin());
}

CheckResult run(const std::string& op, const std::string& kind, const Kernel& kernel,
                Effort effort = Effort::kQuick) {
  FunctionBackend backend(kernel);
  return run_check(check_in(setting_of(op, kFloat32, effort), kind), backend,
                   Declaration::parse(kEveryPromise), {.diagnosis = Diagnosis::kNone});
}

// The reference in hardware floats, which is quicker.
std::vector<Tensor> estimated(const Call& call) {
  Evaluator in = Evaluator::estimate();
  std::vector<Tensor> results;
  for (const Enclosure& result : op_named(call.op).signature->formula(in, call, kInt64))
    results.push_back(result.rounded());
  return results;
}

Tensor reals(const std::vector<double>& values) {
  return Tensor::of_reals(kFloat32, {std::ssize(values)}, values);
}
Tensor indices(const std::vector<int64_t>& values) {
  return Tensor::of_integers(kInt64, {std::ssize(values)}, values);
}

TEST(TensorOps, EachSendsValidCallsAndInvalidOnesOnlyAsSuch) {
  int ops = 0;
  for (const Op& op : all_ops()) {
    if (op.opset != 2 || op.compound) continue;
    ++ops;
    for (const Check& check : checks_for(setting_of(op.name, op.dtypes.back()))) {
      int refusable = 0;
      for (int index = 0; index < std::min(check.count, 4); ++index) {
        const Call call = generate_case(check, 1, index).calls.back();
        refusable += breaks_a_rule(call, {}) ? 1 : 0;
        EXPECT_TRUE(check.kind.name == "crossed_invalid" || !why_invalid(call, {}))
            << check.name() << " " << index;
      }
      EXPECT_EQ(refusable > 0, check.kind.name == "crossed_invalid") << check.name();
    }
  }
  EXPECT_EQ(ops, std::ssize(ops::signatures()));
}

TEST(Sweep, SendsEveryValueOfANarrowTypeToEachVariant) {
  for (const auto& [op, dtype, variants] :
       {std::tuple{"gelu", kFloat16, 2}, {"exp", kBFloat16, 1}, {"cast", kFloat8E4M3, 11}}) {
    const Check check = check_in(setting_of(op, dtype, Effort::kStandard), "sweep");
    std::map<std::string, std::set<uint16_t>> sent;
    for (int index = 0; index < check.count; ++index) {
      const Call call = generate_case(check, 1, index).calls[0];
      const auto* variant = std::get_if<std::string>(&call.args.back().value);
      const Tensor& x = call.tensor("x");
      for (int64_t flat = 0; flat < x.size(); ++flat) {
        uint16_t bits = 0;
        std::memcpy(&bits, &x.bytes()[flat * size_of(dtype)], size_of(dtype));
        sent[variant == nullptr ? "" : *variant].insert(bits);
      }
    }
    EXPECT_EQ(sent.size(), variants) << op;
    for (const auto& [variant, patterns] : sent) {
      // A cast to an integer gets only the values that fit.
      if (variant.find("int") != std::string::npos) continue;
      EXPECT_EQ(patterns.size(), 1 << 8 * size_of(dtype)) << op << " " << variant;
    }
  }
}

TEST(Sweep, LargeIsPlannedOnlyOnRequestAndGoesThroughEveryFloat32) {
  Setting setting = setting_of("sin", kFloat32);
  for (const Check& check : checks_for(setting)) EXPECT_NE(check.kind.name, "large");
  setting.large = true;
  const Check check = check_in(setting, "large");
  const auto bits_at = [&](int index, int64_t flat) {
    uint32_t bits = 0;
    std::memcpy(&bits, &generate_case(check, 1, index).calls[0].tensor("x").bytes()[4 * flat], 4);
    return bits;
  };
  const int64_t size = generate_case(check, 1, 0).calls[0].tensor("x").size();
  EXPECT_EQ(check.count * size, int64_t{1} << 32);
  EXPECT_EQ(bits_at(1, 0), size);
  EXPECT_EQ(bits_at(check.count - 1, size - 1), UINT32_MAX);
}

TEST(DistinctElements, OneWrongAmongManyEqualIsFoundWhereItIs) {
  const Call call{"add", {{"a", reals(std::vector(5000, 1.0))}, {"b", reals({2})}}};
  Tensor out = reals(std::vector(5000, 3.0));
  EXPECT_EQ(judge_outputs(call, {out}).outcome, Outcome::kPass);
  out.set_real(4321, 2);
  EXPECT_THAT(judge_outputs(call, {out}).lines, ElementsAre(HasSubstr("out[4321] = 2")));
}

TEST(Ties, AreFreeUnlessTheSortIsStable) {
  const auto verdict = [](bool stable, const std::vector<int64_t>& order) {
    const Call call{
        "sort",
        {{"x", reals({2, 1, 2})}, {"dim", int64_t{0}}, {"descending", false}, {"stable", stable}}};
    return judge_outputs(call, {reals({1, 2, 2}), indices(order)});
  };
  EXPECT_EQ(verdict(true, {1, 0, 2}).outcome, Outcome::kPass);
  EXPECT_EQ(verdict(true, {1, 2, 0}).outcome, Outcome::kFail);
  EXPECT_EQ(verdict(false, {1, 2, 0}).outcome, Outcome::kPass);
  EXPECT_THAT(verdict(false, {1, 2, 2}).lines, ElementsAre(HasSubstr("holds twice")));
  EXPECT_THAT(verdict(false, {1, 2, 3}).lines, ElementsAre(HasSubstr("outside the axis")));
  EXPECT_THAT(verdict(false, {0, 1, 2}).lines, ElementsAre(HasSubstr("x at indices[0] = 2")));
}

TEST(SignedZeros, OnlyTheirOwnKindMindsThem) {
  const Kernel subtracts_from_zero = [](const Call& call) {
    std::vector<double> values = call.tensor("x").reals();
    for (double& value : values) value = 0 - value;
    return std::vector{Tensor::of_reals(kFloat32, call.tensor("x").shape(), values)};
  };
  EXPECT_EQ(run("neg", "sweep", subtracts_from_zero).outcome, Outcome::kPass);
  EXPECT_EQ(run("neg", "signed_zeros", estimated).outcome, Outcome::kPass);
  const Failure failure = run("neg", "signed_zeros", subtracts_from_zero).failure.value();
  EXPECT_EQ(case_size(failure.smallest), 1);
  EXPECT_THAT(failure.verdict.lines, ElementsAre(HasSubstr("is 0, expected exactly -0")));
}

TEST(BatchInvariance, ARowMayNotDependOnTheCountOfRows) {
  const auto sums = [](bool is_invariant) {
    return [=](const Call& call) {
      std::vector<Tensor> out = estimated(call);
      const Tensor& x = call.tensor("x");
      const Tensor& weight = call.tensor("weight");
      const int64_t terms = weight.extent(1);
      const bool goes_backward = !is_invariant && x.size() == terms;
      for (int64_t flat = 0; flat < out[0].size(); ++flat) {
        const int64_t column = flat % weight.extent(0);
        auto sum = static_cast<float>(call.has("bias") ? call.tensor("bias").real(column) : 0);
        for (int64_t i = 0; i < terms; ++i) {
          const int64_t k = goes_backward ? terms - 1 - i : i;
          sum += static_cast<float>(x.real(flat / weight.extent(0) * terms + k) *
                                    weight.real(column * terms + k));
        }
        out[0].set_real(flat, sum);
      }
      return out;
    };
  };
  EXPECT_EQ(run("linear", "batch_invariant", sums(true)).outcome, Outcome::kPass);
  const Failure failure = run("linear", "batch_invariant", sums(false)).failure.value();
  EXPECT_EQ(failure.verdict.cause, "law");
  EXPECT_EQ(failure.smallest.calls.size(), 2);
  EXPECT_THAT(failure.verdict.lines, ElementsAre(HasSubstr("has the first 1 of call 1's")));
}

TEST(TensorOps, AnInvalidCallMustBeRefusedAndAnOpenOneNeedNotBe) {
  const auto divided = [](const Tensor& b) {
    return judge_outputs({"floor_divide", {{"a", indices({4, 5})}, {"b", b}}}, {indices({0, 0})},
                         kEveryPromise);
  };
  EXPECT_THAT(divided(indices({1, 2, 3})).lines,
              ElementsAre(HasSubstr("should have refused: b does not match")));
  EXPECT_EQ(divided(indices({0})).outcome, Outcome::kInconclusive);
}

TEST(TensorOps, AResultPastTheLimitIsRefusedBeforeItIsMade) {
  const Call call{"add", {{"a", Tensor(kFloat32, {8000, 1})}, {"b", Tensor(kFloat32, {8000})}}};
  EXPECT_THAT([&] { why_invalid(call, {}); },
              ThrowsMessage<UserError>(HasSubstr("past the limit")));
}

TEST(Shrinking, AConvolutionKeepsOnlyWhatItsFaultNeeds) {
  const Kernel kernel = [](Call call) {
    // Each group reads the filters of the first.
    const int64_t groups = call.get<int64_t>("groups");
    std::vector<int64_t> filters(call.tensor("weight").extent(0));
    for (int64_t i = 0; i < std::ssize(filters); ++i)
      filters[i] = i % (std::ssize(filters) / groups);
    call.at("weight") = call.tensor("weight").take(0, filters);
    return estimated(call);
  };
  const Failure failure = run("conv", "crossed", kernel).failure.value();
  EXPECT_THAT(texts_of(failure.trigger.value()), ElementsAre("grouped"));
  EXPECT_LE(case_size(failure.smallest), 8);
}

TEST(Shrinking, IndicesFollowTheAxisThatTheyPointInto) {
  const Kernel kernel = [](const Call& call) {
    std::vector<Tensor> out = estimated(call);
    if (call.tensor("index").size() > 2 && out[0].size() > 0) out[0].set_real(0, 77);
    return out;
  };
  EXPECT_LE(case_size(run("index_select", "crossed", kernel).failure.value().smallest), 4);
}

std::vector<Tensor> tanh_by_exp(const Call& call) {
  std::vector<double> values = call.tensor("x").reals();
  for (double& value : values)
    value = value == 0 ? value : 1 - 2 / (std::exp(2 * static_cast<float>(value)) + 1);
  return {Tensor::of_reals(kFloat32, call.tensor("x").shape(), values)};
}

TEST(FunctionErrors, AreMeasuredInLastPlacesWithTheirInput) {
  const Call call{"sqrt", {{"x", reals({9, 4, INFINITY})}}};
  const FunctionErrors errors = judge_outputs(call, {reals({3, 2 + 0x1p-21, INFINITY})}).errors;
  EXPECT_EQ(errors.worst().ulps, 2);
  EXPECT_THAT(errors.worst().inputs, ElementsAre(4));
  EXPECT_EQ(errors.budget, 3);
  EXPECT_THAT(judge_outputs(call, {reals({3, 2 + 0x1p-18, INFINITY})}).lines,
              Contains(HasSubstr("largest error is 16 units")));
}

TEST(Probe, FitsABudgetToAnInaccurateFunctionAndNoneToAWrongOne) {
  const auto probed = [](const Kernel& kernel) {
    FunctionBackend backend(kernel);
    return probe::probe_backend(
        {&backend}, {{&op_named("tanh"), kFloat32, {}, {kFloat32}, Effort::kQuick, {}, 2}});
  };
  EXPECT_THAT(departures_from_ieee(probed(estimated).contract.contract_for("tanh", kFloat32)),
              IsEmpty());
  const probe::Result inaccurate = probed(tanh_by_exp);
  const double absolute =
      inaccurate.contract.contract_for("tanh", kFloat32).budget_of(Function::kTanh).absolute;
  EXPECT_TRUE(absolute > 0x1p-25 && absolute < 0x1p-20) << absolute;
  EXPECT_THAT(inaccurate.unexplained, IsEmpty());
  const probe::Result wrong = probed([](Call call) {
    call.op = "erf";
    return estimated(call);
  });
  EXPECT_THAT(wrong.contract.contract_for("tanh", kFloat32).budgets, IsEmpty());
  EXPECT_THAT(wrong.unexplained, Contains("tanh/float32/sweep"));
}

TEST(BatchInvariance, ALaterCallIsJudgedUnlessItRepeatsTheFirst) {
  const Tensor x(DType::kFloat32, {2, 4});
  const auto call_on = [](const Tensor& rows) {
    return Call{"softmax", {{"x", rows}, {"dim", int64_t{1}}}};
  };
  const Case test{{call_on(x), call_on(x.take(0, {0}))}, "batch_invariant"};
  const Tensor shares = broadcast_to(single(0.25), {2, 4});
  const auto verdict_on = [&](std::vector<Tensor> later) {
    return judge(
        test, {{Reply::Status::kAnswered, {shares}}, {Reply::Status::kAnswered, std::move(later)}},
        Declaration::parse(R"({"batch_invariant": true})"), Oracle::kAuto);
  };
  EXPECT_EQ(verdict_on({shares.take(0, {0})}).outcome, Outcome::kPass);
  EXPECT_EQ(verdict_on({broadcast_to(single(next_above(DType::kFloat32, 0.25)), {1, 4})}).cause,
            "law");
  EXPECT_EQ(verdict_on({x.take(0, {0})}).cause, "value");
  EXPECT_EQ(verdict_on({shares}).cause, "shape");
  EXPECT_EQ(verdict_on({}).cause, "output count");
}

}  // namespace
}  // namespace opconform::testing
