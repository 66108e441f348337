#include "harness/selftest/selftest.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/selftest/scoreboard.hpp"
#include "properties/baselines/baselines.hpp"
#include "properties/judge/judge.hpp"
#include "reference/errors.hpp"

namespace opconform::selftest {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Variant named(const std::string& name) {
  const std::vector<Variant> variants = list_variants();
  return variants.at(std::ranges::find(variants, name, &Variant::name) - variants.begin());
}

TEST(Selftest, LearnsTheCatalogueFromTheModule) {
  const Variant variant = named("reduce_sum.sums_in_a_byte");
  EXPECT_TRUE(variant.faulty);
  EXPECT_EQ(variant.set, "sum");
  EXPECT_THAT(variant.ops, ElementsAre("reduce_sum"));
  EXPECT_THAT(variant.dtypes, ElementsAre(DType::kUInt8, DType::kBool));
  EXPECT_THAT(variant.description, HasSubstr("bytes"));
  // A new op need not have variants at once.
  EXPECT_THAT(named("plain").ops.size() + named("plain_tensor_ops").ops.size(),
              testing::AllOf(testing::Ge(110), testing::Le(all_ops().size())));
}

TEST(Selftest, TheReleasedSetsStillSelectTheirFaults) {
  const std::vector<Variant> variants = list_variants();
  EXPECT_EQ(std::ranges::count(variants, "second", &Variant::set_alias), 40);
  EXPECT_EQ(std::ranges::count(variants, "third", &Variant::set_alias), 59);
}

std::set<std::string> names_of(const std::vector<Variant>& variants) {
  std::set<std::string> names;
  for (const Variant& variant : variants) names.insert(variant.name);
  return names;
}

std::set<std::string> parts_in(const std::vector<Variant>& variants) {
  std::set<std::string> parts;
  for (const Variant& variant : variants) {
    for (const std::string& part : parts_of(variant.name)) parts.insert(part);
  }
  return parts;
}

TEST(Selftest, EvenAThinSampleTouchesEveryBreakageAndTrigger) {
  const std::vector<Variant> all = list_variants();
  EXPECT_THAT(parts_in(all), testing::IsSupersetOf({"last_term_lost", "view", "long_row"}));
  EXPECT_EQ(parts_in(sample_of(all, 1000, 1)), parts_in(all));
}

TEST(Selftest, ASampleHasItsShareOfEachSetInEachOpAndEveryCorrectVariant) {
  const auto sizes_of = [](const std::vector<Variant>& variants) {
    std::map<std::tuple<bool, std::string, std::vector<std::string>>, int> sizes;
    for (const Variant& variant : variants) ++sizes[{variant.faulty, variant.set, variant.ops}];
    return sizes;
  };
  const std::vector<Variant> all = list_variants();
  auto expected = sizes_of(all);
  for (auto& [group, size] : expected) size = std::get<bool>(group) ? (size + 4) / 5 : size;
  auto sizes = sizes_of(sample_of(all, 5, 1));
  int beyond_shares = 0;
  for (const auto& [group, share] : expected) {
    EXPECT_GE(sizes[group], share);
    beyond_shares += sizes[group] - share;
  }
  EXPECT_LE(beyond_shares, std::ssize(parts_in(all)));
  EXPECT_EQ(names_of(sample_of(all, 1, 1)), names_of(all));
}

TEST(Selftest, ASampleFollowsTheSeedAndSaysThatItIsOne) {
  const std::vector<Variant> all = list_variants();
  EXPECT_EQ(names_of(sample_of(all, 5, 1)), names_of(sample_of(all, 5, 1)));
  EXPECT_NE(names_of(sample_of(all, 5, 1)), names_of(sample_of(all, 5, 2)));
  const Score score{named("reduce_max.starts_from_zero")};
  EXPECT_THAT(summary_of({score}, {.sample = 5}), Contains(HasSubstr("one fault in 5")));
}

TEST(Selftest, AnUnknownVariantDoesNotLoad) {
  EXPECT_THROW(Worker(backend_of("absent")), LoadError);
}

TEST(Selftest, AGlobThatMatchesNothingIsRefused) {
  EXPECT_THROW(run_selftest({.variants = {"plain"}, .only = "faulty"}), UserError);
}

TEST(Selftest, ReportsACatchBesideTheBaselines) {
  const auto file = std::filesystem::path(testing::TempDir()) / "opconform-selftest.json";
  EXPECT_EQ(run_selftest({.variants = {"reduce_max.starts_from_zero"}, .seeds = 2, .json = file}),
            0);
  const auto json = nlohmann::json::parse(std::ifstream(file));
  std::filesystem::remove(file);
  EXPECT_EQ(json["totals"]["faulty"]["rejected"], 2);
  EXPECT_LE(json["totals"]["worst_size"], 2);
  const auto& variant = json["variants"][0];
  EXPECT_THAT(variant["trials"][1]["check"].get<std::string>(), HasSubstr("reduce_max/"));
  EXPECT_EQ(variant["rejected_by_upstream"], false);
  EXPECT_EQ(variant["rejected_by_assert_close"], true);
}

TEST(Selftest, AnOpSetLeavesOutTheLaterKinds) {
  Variant variant = named("last_extreme");
  variant.dtypes = {DType::kBool};
  const auto cases_in = [&](int opset) {
    return score(variant, {.effort = Effort::kQuick, .opset = opset, .baselines = false})
        .trials.at(0)
        .cases;
  };
  EXPECT_LT(cases_in(1), cases_in(2));
}

TEST(Selftest, AMislabelledVariantIsAMiss) {
  const SelftestOptions options{.effort = Effort::kQuick, .baselines = false};
  Variant survivor = named("last_extreme");
  survivor.faulty = true;
  survivor.dtypes = {DType::kBool};
  Variant rejected = named("reduce_max.starts_from_zero");
  rejected.faulty = false;
  for (const auto& [variant, word] : {std::pair(survivor, "MISSED"), {rejected, "REJECTED"}}) {
    const Score result = score(variant, options);
    EXPECT_FALSE(Totals({result}).is_perfect());
    EXPECT_THAT(lines_of(result, 0), Contains(HasSubstr(word)));
  }
}

TEST(Baselines, TheUpstreamCasesAreValidAndPassOnTheTrustedVariant) {
  Worker trusted(backend_of("wide"));
  for (const UpstreamTest& test : upstream_tests()) {
    const Reply reply = trusted.call(test.call);
    const Verdict verdict = judge({{test.call}}, {reply}, {}, Oracle::kAuto);
    EXPECT_EQ(verdict.outcome, Outcome::kPass) << test.call.op;
    EXPECT_TRUE(test.accepts(reply.outputs, reply.outputs)) << test.call.op;
  }
}

TEST(Baselines, AssertCloseKeepsTorchsDefaults) {
  const auto close = [](DType dtype, double actual, double expected) {
    return are_close({Tensor::of_reals(dtype, {}, {actual})},
                     {Tensor::of_reals(dtype, {}, {expected})});
  };
  EXPECT_TRUE(close(DType::kFloat32, 1e6 + 1, 1e6));
  EXPECT_FALSE(close(DType::kFloat32, 1e6 + 2, 1e6));
  EXPECT_TRUE(close(DType::kFloat16, 1025, 1024));
  EXPECT_FALSE(close(DType::kFloat16, 1026, 1024));
  EXPECT_TRUE(close(DType::kFloat32, NAN, NAN));
  EXPECT_FALSE(close(DType::kFloat32, 1, INFINITY));
  EXPECT_FALSE(close(DType::kInt64, 1e6 + 1, 1e6));
}

}  // namespace
}  // namespace opconform::selftest
