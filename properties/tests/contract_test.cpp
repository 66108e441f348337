#include "properties/contract/declaration.hpp"

#include <gmock/gmock.h>

#include "reference/errors.hpp"

namespace opconform {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

TEST(Declaration, OverridesByOpWinWhereverTheyAreWritten) {
  const auto declaration = Declaration::parse(
      R"({"ops": {"reduce_*": {"accumulate": "float32", "seed_bits": 32}}, "Accumulate": "STORAGE"})");
  EXPECT_THAT(departures_from_ieee(declaration.contract_for("spline_conv")),
              ElementsAre("accumulate=storage"));
  EXPECT_THAT(departures_from_ieee(declaration.contract_for("reduce_sum")),
              ElementsAre("seed_bits=32"));
}

TEST(Declaration, EveryValueOfEveryKeySurvivesJson) {
  for (const ContractKey& key : contract_keys()) {
    for (const std::string_view value : key.values) {
      const Declaration declaration{{{"spline_*", std::string(key.name), std::string(value)}}};
      EXPECT_EQ(Declaration::parse(declaration.to_json()).contract_for("spline_conv").get(key.name),
                value);
    }
  }
}

TEST(Declaration, ErrorsListWhatIsValid) {
  EXPECT_THAT([] { Declaration::parse(R"({"atol": 0.1})"); },
              ThrowsMessage<UserError>(HasSubstr("arithmetic, accumulate")));
  EXPECT_THAT([] { Declaration::parse(R"({"operands": "fp8"})"); },
              ThrowsMessage<UserError>(HasSubstr("full, bfloat16x6, bfloat16x3, tf32")));
  EXPECT_THROW(Declaration::parse(std::string(10'000, '[')), UserError);
  EXPECT_THROW(Declaration::parse("[]"), UserError);
}

TEST(Contract, TheWeakerOfTwoValuesIsTheFirstThatAdmitsBoth) {
  EXPECT_EQ(weaker_of("overflow", "nan", "saturate"), "saturate_or_nan");
  EXPECT_EQ(weaker_of("operands", "bfloat16", "tf32"), "bfloat16");
  EXPECT_EQ(weaker_of("operands", "bfloat16x6", "bfloat16x3"), "bfloat16x3");
  EXPECT_EQ(weaker_of("operands", "float16", "bfloat16"), "any");
  for (const auto& [key, values, weakens] : contract_keys()) {
    for (const std::string_view value : values) {
      EXPECT_TRUE(admits(key, value, values.front()));
      EXPECT_TRUE(admits(key, values.back(), value));
      EXPECT_EQ(admits(key, values.front(), value), value == values.front());
    }
  }
}

TEST(Profile, ReplacesTheArithmeticAndKeepsRequestsForMoreChecks) {
  const auto declared = Declaration::parse(R"({"accumulate": "storage", "strided": true})");
  const Contract held = Profile::named("ieee").imposed_on(declared).contract_for("reduce_sum");
  EXPECT_THAT(departures_from_ieee(held), IsEmpty());
  EXPECT_TRUE(held.strided);
}

TEST(Profile, IpuRequiresNoGradients) {
  EXPECT_TRUE(Profile::named("ipu").requires_op("spline_conv"));
  EXPECT_FALSE(Profile::named("ipu").requires_op("spline_weighting_backward_x"));
}

}  // namespace
}  // namespace opconform
