#include <gmock/gmock.h>

#include <algorithm>

#include "properties/reduction/tests/machine.hpp"

namespace opconform::reduction {
namespace {

using enum DType;
using opconform::testing::check_named;
using opconform::testing::FunctionBackend;
using opconform::testing::Kernel;
using opconform::testing::reference_kernel;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

CheckResult run(const Check& check, const Kernel& kernel, std::string_view contract = "{}",
                bool shrink = false) {
  FunctionBackend backend(kernel);
  return run_check(check, backend, Declaration::parse(contract), {.shrink = shrink});
}

CheckResult run(const std::string& op, DType dtype, const std::string& kind, const Kernel& kernel) {
  return run(check_named(op, dtype, kind, "{}", Effort::kStandard), kernel, "{}", true);
}

Machine machine_with(std::string_view habits, Order order = {}, Mean mean = {}) {
  return {.order = order, .mean = mean, .habits = Declaration::parse(habits).contract_for("")};
}

// What the machine fails among the checks of rounded sums and means.
std::vector<std::string> failures(const Machine& machine, std::string_view contract) {
  std::vector<std::string> reports;
  for (const char* op : {"reduce_sum", "reduce_mean"}) {
    for (const DType real : real_dtypes()) {
      for (const char* kind :
           {"precision", "rounding", "overflow", "subnormal", "infinite", "dtype"}) {
        Check check = check_named(op, real, kind, contract);
        if (check.kind.name == "dtype") check.count *= 2;
        const CheckResult result = run(check, machine, contract);
        if (!result.failure) continue;
        reports.push_back(check.name() + ": " + result.failure->verdict.lines[0]);
      }
    }
  }
  return reports;
}

class Profiles : public ::testing::TestWithParam<const char*> {};

TEST_P(Profiles, TheReferencePassesEveryCheckAndNoneIsInconclusive) {
  Declaration declaration = Profile::named(GetParam()).declaration;
  declaration.rules.insert(declaration.rules.end(),
                           {{"*", "strided", "true"}, {"*", "validates", "true"}});
  for (const std::string& name : op_names()) {
    const Op& op = op_named(name);
    const Contract contract = declaration.contract_for(name);
    FunctionBackend backend([&](const Call& call) { return op.evaluate(call, contract); });
    for (const DType dtype : op.dtypes) {
      for (const Check& check : checks_for({&op, dtype, contract, all_dtypes(), Effort::kQuick})) {
        EXPECT_EQ(run_check(check, backend, declaration, {.shrink = false}).outcome, Outcome::kPass)
            << check.name();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Reduction, Profiles, ::testing::Values("ieee", "ipu"));

TEST(ReductionChecks, CorrectVariantsPass) {
  const std::vector<Machine> machines{{Order::kKahan, Mean::kReciprocal},
                                      {Order::kPairwise, Mean::kScalesFirst},
                                      {.float64_inside = true, .through_float32 = true}};
  for (const Machine& machine : machines) EXPECT_THAT(failures(machine, "{}"), IsEmpty());
}

class Departures : public ::testing::TestWithParam<const char*> {};

TEST_P(Departures, AreNeededAndSuffice) {
  EXPECT_THAT(failures(machine_with(GetParam()), "{}"), Not(IsEmpty()));
  EXPECT_THAT(failures(machine_with(GetParam()), GetParam()), IsEmpty());
  EXPECT_THAT(failures(machine_with(GetParam(), Order::kPairwise, Mean::kScalesFirst), GetParam()),
              IsEmpty());
}

TEST_P(Departures, StillCatchATermDroppedFromALongSum) {
  Machine machine = machine_with(GetParam());
  machine.drops_a_term = true;
  // Divided by a float16 count of this size, any sum is zero.
  machine.habits.arithmetic = Contract::Width::kFloat32;
  for (const char* op : {"reduce_sum", "reduce_mean"}) {
    const Check check = check_named(op, kFloat16, "long", GetParam(), Effort::kStandard);
    EXPECT_EQ(run(check, machine, GetParam()).outcome, Outcome::kFail) << op;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Reduction, Departures,
    ::testing::Values(R"({"accumulate": "storage"})", R"({"arithmetic": "storage"})",
                      R"({"rounding": "toward_zero"})", R"({"rounding": "stochastic"})",
                      R"({"subnormals": "flush_float32"})", R"({"subnormals": "flush"})",
                      R"({"overflow": "saturate"})", R"({"overflow": "nan"})",
                      R"({"convert": "after"})"));

TEST(ReductionChecks, AllDeparturesTogetherSuffice) {
  const char* weakest = R"({"accumulate": "storage", "arithmetic": "storage", "convert": "after",
      "rounding": "stochastic", "subnormals": "flush", "overflow": "saturate_or_nan"})";
  for (const Mean mean : {Mean::kDivides, Mean::kReciprocal, Mean::kScalesFirst}) {
    EXPECT_THAT(failures(machine_with(weakest, Order::kSequential, mean), weakest), IsEmpty());
  }
}

TEST(ReductionChecks, FindTruncationInAFloat32Sum) {
  const Machine machine = machine_with(R"({"rounding": "toward_zero"})");
  EXPECT_EQ(run("reduce_sum", kFloat32, "rounding", machine).outcome, Outcome::kFail);
}

// As NumPy does.
TEST(ReductionChecks, ShrinkAFloat16AccumulatorOnTheOuterAxis) {
  const Kernel kernel = [](const Call& call) {
    const Grouping grouping = reduction_of(call, kInt64).grouping;
    const bool is_outer = grouping.outputs() > 1 && grouping.flat_of(1, 0) == 1;
    return machine_with(is_outer ? R"({"accumulate": "storage"})" : "{}")(call);
  };
  const Failure failure = run("reduce_sum", kFloat16, "accumulator", kernel).failure.value();
  EXPECT_THAT(failure.smallest.calls[0].tensor("x").shape(), ElementsAre(2050, 2));
  EXPECT_THAT(failure.conforms_under, Contains("accumulate=storage"));
  EXPECT_EQ(run("reduce_sum", kFloat16, "exact", kernel).outcome, Outcome::kPass);
}

// As onnxruntime does.
TEST(ReductionChecks, ShrinkANegativeDimThatIsLostOnAnEmptyInput) {
  const Kernel kernel = [](const Call& call) {
    const bool is_lost =
        call.tensor("x").size() == 0 && call.has("dims") && call.get<IntList>("dims")[0] < 0;
    return is_lost ? std::vector{call.tensor("x")} : reference_kernel(call);
  };
  const Call call = run("reduce_sum", kFloat32, "empty", kernel).failure.value().smallest.calls[0];
  EXPECT_LE(call.tensor("x").rank(), 2);
  EXPECT_EQ(run("reduce_sum", kFloat32, "axes", kernel).outcome, Outcome::kPass);
}

TEST(ReductionChecks, ShrinkAMaxThatLosesALaterNan) {
  const Kernel kernel = [](Call call) {
    const Grouping grouping = reduction_of(call, kInt64).grouping;
    Tensor& x = call.tensor("x");
    for (int64_t flat = 0; flat < x.size(); ++flat) {
      const bool is_first = grouping.flat_of(grouping.outputs_of(flat, 1)[0], 0) == flat;
      if (std::isnan(x.real(flat)) && !is_first) x.set_real(flat, -HUGE_VAL);
    }
    return reference_kernel(call);
  };
  const Failure failure = run("reduce_max", kFloat32, "special", kernel).failure.value();
  EXPECT_THAT(failure.smallest.calls[0].tensor("x").shape(), ElementsAre(2));
}

Kernel reading_as(DType narrower) {
  return [narrower](Call call) {
    call.at("x") = call.tensor("x").as(narrower).as(call.tensor("x").dtype());
    return reference_kernel(call);
  };
}

TEST(ReductionChecks, FindInputsReadInANarrowerType) {
  const std::vector<std::pair<DType, DType>> narrowings{
      {kInt64, kInt32}, {kInt32, kUInt8}, {kFloat64, kFloat32}, {kFloat32, kFloat16}};
  for (const std::string& op : op_names()) {
    for (const auto& [dtype, narrower] : narrowings) {
      EXPECT_EQ(run(op, dtype, "range", reading_as(narrower)).outcome, Outcome::kFail)
          << op << " " << name_of(dtype);
    }
  }
}

TEST(ReductionChecks, FindOneIgnoredPositionAtOneLength) {
  const Kernel kernel = [](Call call) {
    const Grouping grouping = reduction_of(call, kInt64).grouping;
    Tensor& x = call.tensor("x");
    for (int64_t output = 0; grouping.length() == 37 && output < grouping.outputs(); ++output) {
      x.set_real(grouping.flat_of(output, 21), x.real(grouping.flat_of(output, 20)));
    }
    return reference_kernel(call);
  };
  for (const std::string& op : op_names()) {
    const Check check = check_named(op, kFloat16, "short", "{}", Effort::kStandard);
    EXPECT_EQ(run(check, kernel).outcome, Outcome::kFail) << op;
  }
}

TEST(ReductionChecks, FindACountKeptInFloat32) {
  const Check check = check_named("reduce_count_nonzero", kBool, "huge", "{}", Effort::kStandard);
  const Call call = generate_case(check, kDefaultSeed, 0).calls[0];
  const Tensor count = reference_kernel(call)[0].as(kFloat32).as(kInt64);
  EXPECT_EQ(opconform::testing::judge_outputs(call, {count}).outcome, Outcome::kFail);
}

TEST(ReductionLaws, ScalingRejectsWhatTheBoundAdmits) {
  int calls = 0;
  const Kernel kernel = [&](const Call& call) {
    return Machine{calls++ % 2 == 0 ? Order::kSequential : Order::kReversed}(call);
  };
  const Check check = check_named("reduce_sum", kFloat32, "scaling", "{}", Effort::kStandard);
  EXPECT_EQ(run(check, kernel).failure.value().verdict.cause, "law");
}

TEST(ReductionLaws, ReversalComparesAPairAndRefusesAnyOther) {
  const Call call = call_of("reduce_sum", Tensor::of_integers(kInt32, {2}, {1, 2}));
  const Call reversed = call_of("reduce_sum", Tensor::of_integers(kInt32, {2}, {2, 1}));
  const Reply right{Reply::Status::kAnswered, reference_kernel(call)};
  const Reply wrong{Reply::Status::kAnswered, {Tensor(kInt64, {})}};
  const Law& law = law_named("reduction_reversal");
  EXPECT_FALSE(law.judge({{call, reversed}}, {right, right}, {}).failed());
  EXPECT_TRUE(law.judge({{call, reversed}}, {right, wrong}, {}).failed());
  EXPECT_THROW(law.judge({{call, call}}, {right, right}, {}), UserError);
}

}  // namespace
}  // namespace opconform::reduction
