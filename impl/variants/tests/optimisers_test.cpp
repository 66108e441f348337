#include <gtest/gtest.h>

#include <cmath>

#include "impl/variants/sets/optimiser/correct/rewrites.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

// A wrong rewrite would move a result by far more than the roundings that a correct one changes.
testing::AssertionResult agree(const Array& a, const Array& b) {
  if (a.type != b.type || a.shape != b.shape || a.integers != b.integers) {
    return testing::AssertionFailure() << "the forms or the integers differ";
  }
  for (size_t i = 0; i < a.reals.size(); ++i) {
    const double x = a.reals[i], y = b.reals[i];
    if (x == y || (std::isnan(x) && std::isnan(y))) continue;
    if (std::abs(x - y) <= (1 + std::min(std::abs(x), std::abs(y))) / 500) continue;
    return testing::AssertionFailure() << "element " << i << " is " << x << " and " << y;
  }
  return testing::AssertionSuccess();
}

Results answer(const Variant& variant, Request call) { return Instance(variant).answer(call); }

// The faults' witnesses lie just outside the conditions of the correct rewrites.
std::map<std::string, Request> all_graphs() {
  std::map<std::string, Request> graphs;
  for (const Variant& variant : all_variants()) {
    if (variant.set != "optimiser" || !variant.faulty) continue;
    graphs.emplace(variant.name, variant.make_witness("graph").calls[0]);
  }
  for (const Pass& pass : all_passes()) {
    for (const Rewrite& rewrite : pass.rewrites) {
      for (In example : rewrite.examples()) {
        graphs.emplace(pass.name + std::to_string(graphs.size()), call_of({example}));
      }
    }
  }
  return graphs;
}

TEST(Optimisers, EachCorrectRewriteReplacesItsExamplesWithTheirEquals) {
  for (const Pass& pass : all_passes()) {
    int count = 0;
    for (const Rewrite& rewrite : pass.rewrites) {
      for (In example : rewrite.examples()) {
        SCOPED_TRACE(std::string(pass.name) + ", example " + std::to_string(++count));
        const Value other = rewrite.rule(example);
        ASSERT_TRUE(other && other != example);
        EXPECT_TRUE(agree(other->array, example->array));
      }
    }
  }
}

TEST(Optimisers, CorrectOnesAgreeWithThePlainGraph) {
  for (const auto& [name, call] : all_graphs()) {
    const Results plain = answer(variant_named("plain_tensor_ops"), call);
    for (const Variant& variant : all_variants()) {
      if (variant.set != "optimiser" || variant.faulty) continue;
      const Results other = answer(variant, call);
      for (size_t i = 0; i < plain.size(); ++i) {
        EXPECT_TRUE(agree(other.at(i), plain[i])) << variant.name << " on " << name;
      }
    }
  }
}

// A fault that threw on other graphs, or struck most of them, would be caught for the wrong reason.
TEST(Optimisers, AFaultIsWrongBeyondRoundingOnItsWitnessAndRightOnMostGraphs) {
  std::map<std::string, int> struck;
  const auto graphs = all_graphs();
  for (const auto& [name, call] : graphs) {
    const Results plain = answer(variant_named("plain_tensor_ops"), call);
    for (const Variant& fault : all_variants()) {
      if (fault.set != "optimiser" || !fault.faulty) continue;
      const bool is_right = std::ranges::equal(
          answer(fault, call), plain, [](auto& a, auto& b) -> bool { return agree(a, b); });
      EXPECT_FALSE(is_right && fault.name == name) << name;
      struck[fault.name] += is_right ? 0 : 1;
    }
  }
  for (const auto& [name, count] : struck) EXPECT_LE(count, std::ssize(graphs) / 20) << name;
}

}  // namespace
}  // namespace opconform::impl::variants::rewriting
