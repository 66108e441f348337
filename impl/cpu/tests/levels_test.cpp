#include "impl/cpu/levels.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace opconform::impl::cpu {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

auto all_but(const std::string& lacking) {
  return [=](const std::string& feature) { return feature != lacking; };
}

TEST(CpuLevels, OneMissingFeatureRulesALevelOut) {
  EXPECT_EQ(choose_level("auto", all_levels(), all_but("")), "avx512");
  EXPECT_EQ(choose_level("auto", all_levels(), all_but("avx512bw")), "avx2");
  EXPECT_EQ(choose_level("auto", all_levels(), all_but("f16c")), "baseline");
  EXPECT_THAT([] { choose_level("avx2", all_levels(), all_but("f16c")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("isa=avx2: this CPU lacks f16c")));
}

TEST(CpuLevels, OneThatWasNeverGatedRunsOnlyByName) {
  const std::vector<Level> levels{{"new", "avx2", false}, {"baseline", "", true}};
  EXPECT_EQ(choose_level("auto", levels, all_but("")), "baseline");
  EXPECT_EQ(choose_level("new", levels, all_but("")), "new");
}

TEST(CpuLevels, EveryFeatureThatIsCompiledForCanBeTested) {
  for (const Level& level : all_levels()) {
    std::istringstream features(level.features);
    for (std::string feature; features >> feature;) EXPECT_NO_THROW(cpu_has(feature)) << feature;
  }
}

}  // namespace
}  // namespace opconform::impl::cpu
