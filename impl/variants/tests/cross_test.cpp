#include <gtest/gtest.h>

#include <set>

#include "impl/variants/cross/triggers.hpp"

namespace opconform::impl::variants {
namespace {

// Whether the variant's last result on the witness of `other` is the plain one.
bool is_right_on(const std::string& variant, const std::string& other) {
  const Instance instance(variant_named(variant));
  Witness witness = variant_named(other).make_witness(variant_named(variant).ops[0]);
  Request last = witness.calls.back();
  Results out;
  for (Request& call : witness.calls) out = instance.answer(call);
  const Results plain = Model().answer(last);
  return out[0].reals == plain[0].reals && out[0].integers == plain[0].integers;
}

// A fault that struck more often would be caught by a gate that never sends its trigger.
TEST(Cross, AFaultNeedsEachOfItsTriggers) {
  std::set<std::string> crossings;
  for (const Variant& fault : all_variants()) {
    const size_t at = fault.name.find('@');
    if (fault.name.find(".last_not_written@") == std::string::npos) continue;
    crossings.insert(fault.name.substr(at));
    const std::string always = fault.name.substr(0, at);
    EXPECT_TRUE(is_right_on(fault.name, always)) << fault.name;
    const size_t plus = fault.name.find('+');
    if (plus == std::string::npos) continue;
    EXPECT_TRUE(is_right_on(fault.name, fault.name.substr(0, plus))) << fault.name;
    EXPECT_TRUE(is_right_on(fault.name, always + '@' + fault.name.substr(plus + 1))) << fault.name;
  }
  // Every trigger and every pair, but for a view that is channels-last.
  const size_t triggers = all_triggers().size();
  EXPECT_EQ(crossings.size(), triggers * (triggers + 1) / 2 - 1);
}

}  // namespace
}  // namespace opconform::impl::variants
