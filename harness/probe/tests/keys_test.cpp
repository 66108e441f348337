// The probe and the diagnosis on correct kernels that need a contract key.
#include <gmock/gmock.h>

#include "harness/selftest/variants.hpp"
#include "properties/probe/probe.hpp"
#include "properties/reduction/tests/machine.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

probe::Result probed(Backend& backend, const std::string& op, std::string_view asked = "{}") {
  return probe::probe_backend({&backend},
                              {{&op_named(op), kFloat32, {}, {kFloat32}, Effort::kQuick}},
                              {Declaration::parse(asked)});
}

std::vector<std::string> diagnosed(Backend& backend, const Check& check,
                                   std::string_view contract = "{}") {
  const CheckResult result =
      run_check(check, backend, Declaration::parse(contract), {.shrink = false});
  return result.failure.value().conforms_under;
}

Check sum_after_one(int64_t length, double term) {
  Tensor x = Tensor::of_reals(kFloat32, {length}, std::vector(length, term));
  x.set_real(0, 1);
  return check_of_cases({&op_named("reduce_sum")}, "row", "",
                        {{{reduction::call_of("reduce_sum", x)}}});
}

struct Habit {
  std::string variant;
  std::string op;
  std::string kind;  // of a check that shows it; if empty, a row of small terms does
  std::string departure;
};

void PrintTo(const Habit& habit, std::ostream* out) { *out << habit.variant; }

class Habits : public ::testing::TestWithParam<Habit> {};

TEST_P(Habits, ProbeAdvisesThatKeyAlone) {
  const auto& [variant, op, kind, departure] = GetParam();
  Worker worker(selftest::backend_of(variant));
  const probe::Result result = probed(worker, op);
  EXPECT_THAT(departures_from_ieee(result.contract.contract_for(op, kFloat32)),
              ElementsAre(departure));
  EXPECT_THAT(result.unexplained, IsEmpty());
}

TEST_P(Habits, TheDiagnosisNamesThatKey) {
  const auto& [variant, op, kind, departure] = GetParam();
  Worker worker(selftest::backend_of(variant));
  const Check check = kind.empty() ? sum_after_one(64, 0x1.ep-24)
                                   : check_named(op, kFloat32, kind, "{}", Effort::kStandard);
  EXPECT_THAT(diagnosed(worker, check), Contains(HasSubstr(departure)));
}

INSTANTIATE_TEST_SUITE_P(
    Keys, Habits,
    ::testing::Values(
        Habit{"running_mean", "reduce_mean", "exact", "mean=running"},
        Habit{"three_bfloat16_products", "spline_weighting", "precision", "operands=bfloat16x3"},
        Habit{"six_bfloat16_products", "spline_weighting", "special", "operands=bfloat16x6"},
        Habit{"truncating_adder", "reduce_sum", "", "adder=truncating"},
        Habit{"float32_in_float16", "reduce_sum", "accumulator", "accumulate=float16"},
        Habit{"product_with_ones", "reduce_sum", "precision", "operands=tf32"}));

TEST(Keys, ANanInPlaceOfAnInfinityIsNotCalledSaturation) {
  Worker worker(selftest::backend_of("six_bfloat16_products"));
  EXPECT_THAT(diagnosed(worker, check_named("spline_weighting", kFloat32, "special", "{}",
                                            Effort::kStandard)),
              ElementsAre("overflow=nan", "operands=bfloat16x6"));
}

TEST(Keys, APromisedTreeStaysOnlyWhereItIsKept) {
  const char* tree = R"({"summation": "tree"})";
  for (const auto& [variant, summation] :
       {std::pair{"tree_of_blocks", "tree"}, {"reduce_sum.running_total_for_tree", "any"}}) {
    Worker worker(selftest::backend_of(variant));
    const probe::Result result = probed(worker, "reduce_sum", tree);
    EXPECT_EQ(result.contract.contract_for("reduce_sum").get("summation"), summation);
    EXPECT_THAT(result.unexplained, IsEmpty());
    EXPECT_EQ(std::ranges::find(result.findings, "summation", &probe::Finding::key)->value,
              summation);
  }
  Worker worker(selftest::backend_of("reduce_sum.running_total_for_tree"));
  EXPECT_THAT(diagnosed(worker, sum_after_one(1 << 13, 0x1p-24), tree), Contains("summation=any"));
}

TEST(Keys, AnyStridesIsWithdrawnFromABackendThatMisreadsAReversedView) {
  FunctionBackend backend([](Call call) {
    if (call.tensor("x").is_reversed()) call.tensor("x") = Tensor(kFloat32, {2});
    return reference_kernel(call);
  });
  Tensor x = Tensor::of_reals(kFloat32, {2}, {1, 2});
  x.set_layout(Layout{{-1}, 1});
  const char* asked = R"({"strided": true, "any_strides": true})";
  Op op = op_named("reduce_max");
  const Setting setting{&op, kFloat32, Declaration::parse(asked).contract_for(op.name), {kFloat32}};
  const Check check = check_of_cases(setting, "reversed", "", {{{reduction::call_of(op.name, x)}}});
  EXPECT_THAT(diagnosed(backend, check, asked), ElementsAre("any_strides=false"));

  op.checks = {check.kind};
  const probe::Result result =
      probe::probe_backend({&backend}, {setting}, {Declaration::parse(asked)});
  EXPECT_FALSE(result.contract.contract_for(op.name).any_strides);
  EXPECT_THAT(result.unexplained, IsEmpty());
}

}  // namespace
}  // namespace opconform::testing
