// What a failure says beside its verdict.
#include <gmock/gmock.h>

#include <cmath>

#include "properties/explain/describe.hpp"
#include "properties/reduction/tests/machine.hpp"
#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string text_of(const std::vector<double>& values) {
  return describe(Tensor::of_reals(kFloat32, {std::ssize(values)}, values));
}

Failure failure_of(const Check& check, const Kernel& kernel, const SearchOptions& options = {}) {
  FunctionBackend backend(kernel);
  return run_check(check, backend, {}, options).failure.value();
}

Check sums_of(DType dtype, const std::vector<std::vector<double>>& rows) {
  std::vector<Case> cases;
  for (const std::vector<double>& row : rows) {
    const Tensor x = Tensor::of_reals(dtype, {std::ssize(row)}, row);
    cases.push_back({{reduction::call_of("reduce_sum", x)}});
  }
  return check_of_cases({&op_named("reduce_sum"), dtype}, "rows", "", cases);
}

Kernel machine(std::string_view habits) {
  return reduction::Machine{.habits = Declaration::parse(habits).contract_for("")};
}

TEST(Advice, ALongInputShowsTheElementsThatStandApart) {
  std::vector<double> values(5000);
  values[4097] = -NAN;
  EXPECT_EQ(text_of(values), "float32 [5000], all 0 but [4097] = -nan");
  for (int i = 100; i < 200; ++i) values[i] = i;
  EXPECT_THAT(text_of(values),
              HasSubstr("all 0 but 101 others: from [100] = 100 to [199] = 199 but "
                        "[4097] = -nan"));
  for (int i = 0; i < 4000; ++i) values[i] = 1 + i % 7;
  values[77] = 1e9;
  EXPECT_THAT(text_of(values), HasSubstr("but [4097] = -nan, [77] = "));
}

TEST(Advice, ASequenceShowsTheCallThatFailed) {
  Case test;
  for (double value = 1; value <= 9; ++value) {
    test.calls.push_back(reduction::call_of("reduce_sum", Tensor::of_reals(kFloat32, {}, {value})));
  }
  const auto lines = describe(test, Verdict::failure("value", "call 8: out = 0, expected 8"));
  EXPECT_THAT(lines, Contains("call 8, reduce_sum:"));
  EXPECT_THAT(lines, Contains(HasSubstr("float32 [] = 8")));
  EXPECT_THAT(lines, Contains("(4 calls not shown)"));
}

TEST(Advice, NamesNoKeyUnderWhichTheCheckStillFails) {
  const Kernel narrow = machine(R"({"accumulate": "storage"})");
  const Check check = sums_of(kFloat16, {{2048, 1, 1, -2048}, {7, 0, 0, 0, 0}});
  EXPECT_THAT(describe(failure_of(check, narrow)),
              Contains("this would conform under accumulate=storage"));
  const Kernel also_wrong = [&](const Call& call) {
    const Tensor& x = call.tensor("x");
    return x.size() == 5 ? std::vector{Tensor(kFloat16, {})} : narrow(call);
  };
  EXPECT_THAT(failure_of(check, also_wrong).conforms_under, IsEmpty());
  EXPECT_THAT(describe(failure_of(check, also_wrong, {.max_shapes = 2})),
              Contains("this case would conform under accumulate=storage"));
}

TEST(Advice, NamesAPlainFlushToZero) {
  for (const auto& [dtype, advice] :
       {std::pair{kFloat32, "subnormals=flush_float32"}, {kFloat16, "subnormals=flush"}}) {
    const double subnormal = format_of(dtype).smallest_normal / 4;
    const Check check = sums_of(dtype, {{subnormal, subnormal}});
    EXPECT_THAT(failure_of(check, machine(R"({"subnormals": "flush"})")).conforms_under,
                ElementsAre(advice));
  }
}

}  // namespace
}  // namespace opconform::testing
