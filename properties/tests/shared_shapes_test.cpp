// What a backend that compiles for each shape is sent: under `compiles`, and under a cap.
#include <gmock/gmock.h>

#include "properties/search/shape_budget.hpp"
#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;

constexpr const char* kCompiles = R"({"compiles": true})";

Check sum_check(const std::string& kind, std::string_view contract = "{}") {
  Setting setting{&op_named("reduce_sum"), DType::kFloat32,
                  Declaration::parse(contract).contract_for("reduce_sum"), all_dtypes(),
                  Effort::kStandard};
  setting.opset = 2;
  for (const Check& check : checks_for(setting)) {
    if (check.kind.name == kind) return check;
  }
  throw std::logic_error("no check " + kind);
}

// The reference, but wrong by 1 on the calls that `is_faulty` picks.
FunctionBackend wrong_if(std::function<bool(const Call&)> is_faulty) {
  return FunctionBackend([is_faulty = std::move(is_faulty)](const Call& call) {
    std::vector<Tensor> outputs = reference_kernel(call);
    if (outputs[0].size() > 0 && is_faulty(call)) outputs[0].set_real(0, outputs[0].real(0) + 1);
    return outputs;
  });
}

Signatures generated_signatures(const Check& check, uint64_t seed) {
  Signatures all;
  for (int index = 0; index < check.count; ++index) {
    all.merge(signatures_of(generate_case(check, seed, index)));
  }
  return all;
}

TEST(SharedShapes, ACapOfThreeCatchesAFaultAtLength33) {
  FunctionBackend backend = wrong_if([](const Call& call) {
    return call.tensor("x").size() == 33 * reference_kernel(call)[0].size();
  });
  for (const char* contract : {"{}", kCompiles}) {
    for (const uint64_t seed : {1, 2, 3}) {
      const CheckResult result =
          run_check(sum_check("short", contract), backend, {}, {.seed = seed, .max_shapes = 3});
      EXPECT_EQ(result.outcome, Outcome::kFail) << contract << seed;
      EXPECT_LE(result.signatures.size(), 3);
    }
  }
}

TEST(SharedShapes, ACappedSequenceIsJudgedAndCatchesAPlanThatIsCachedByShape) {
  const Check check = sum_check("sequence");
  FunctionBackend correct(reference_kernel);
  const CheckResult result = run_check(check, correct, {}, {.max_shapes = 3});
  EXPECT_EQ(result.outcome, Outcome::kPass);
  EXPECT_EQ(result.cases, check.count);
  EXPECT_EQ(result.signatures.size(), 3);

  std::map<Shape, Call> first_of_shape;
  FunctionBackend stale([&](const Call& call) {
    Call cached = first_of_shape.emplace(call.tensor("x").shape(), call).first->second;
    cached.tensor("x") = call.tensor("x");
    return reference_kernel(cached);
  });
  EXPECT_EQ(run_check(check, stale, {}, {.max_shapes = 3, .shrink = false}).outcome,
            Outcome::kFail);
}

TEST(SharedShapes, TheDistinctCallsAreThoseThatTheBackendSaw) {
  Signatures seen;
  FunctionBackend backend([&](const Call& call) {
    seen.insert(signature_of(call));
    return reference_kernel(call);
  });
  const CheckResult whole = run_check(sum_check("axes"), backend, {}, {});
  EXPECT_EQ(whole.signatures, seen);
  EXPECT_THAT(whole.lost_pairs, IsEmpty());

  seen.clear();
  const CheckResult capped = run_check(sum_check("axes"), backend, {}, {.max_shapes = 2});
  EXPECT_EQ(capped.signatures, seen);
  EXPECT_EQ(capped.cases, whole.cases);
  EXPECT_THAT(capped.signatures, IsSubsetOf(whole.signatures));
  EXPECT_THAT(capped.lost_pairs, Contains(HasSubstr("keepdim = true")));
}

TEST(SharedShapes, TheCrossedShapesAreFewerAndDoNotDependOnTheSeed) {
  const Check shared = sum_check("crossed", kCompiles);
  const Signatures signatures = generated_signatures(shared, 1);
  EXPECT_EQ(signatures, generated_signatures(shared, 2));
  EXPECT_NE(generate_case(shared, 1, shared.count - 1), generate_case(shared, 2, shared.count - 1));
  EXPECT_LT(signatures.size(), generated_signatures(sum_check("crossed"), 1).size());
}

TEST(SharedShapes, ChecksOfValuesTakeTheShapesOfTheCrossedCheck) {
  const Signatures crossed = generated_signatures(sum_check("crossed", kCompiles), 1);
  for (const char* kind : {"precision", "zeros", "overflow"}) {
    const Signatures own = generated_signatures(sum_check(kind, kCompiles), 1);
    const auto is_shared = [&](uint64_t signature) { return crossed.contains(signature); };
    EXPECT_GT(2 * std::ranges::count_if(own, is_shared), own.size()) << kind;
  }
}

}  // namespace
}  // namespace opconform::testing
