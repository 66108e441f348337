#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

constexpr const char* kNumpy = " --backend numpy --python /usr/bin/python3 --effort quick";

TEST_F(Command, ProbePrintsAGateFileThatTheBackendPasses) {
  const std::string flags = kNumpy + std::string(" --op reduce_sum --dtype float16");
  const Ran probed = shell("opconform probe --json found.json" + flags);
  EXPECT_THAT(probed, Exits(0, "storage, 11 bits!"));
  EXPECT_THAT(probed.output, HasSubstr("4096 ones add up to 2048, along the outer axis"));
  EXPECT_THAT(probed.output, HasSubstr(R"("strided":True)"));
  EXPECT_THAT(field("/contract/ops/reduce_sum/accumulate", "found.json"), HasSubstr("storage"));

  const std::string pasted = probed.output.substr(probed.output.find("profile ="));
  write("pasted.toml", pasted);
  EXPECT_THAT(shell("opconform run --gate pasted.toml" + flags), Exits(0));
  write("strict.toml", pasted.substr(0, pasted.find("[contract.ops")));
  EXPECT_THAT(shell("opconform run --gate strict.toml --fail-fast --no-shrink" + flags), Exits(1));
}

TEST_F(Command, ProbeFindsTheSameOnAnyNumberOfWorkers) {
  const std::string probe =
      "opconform probe --backend ipu-model --op reduce_max,reduce_sum --dtype float16 "
      "--effort quick --max-shapes 2 --jobs ";
  const Ran alone = shell(probe + "1");
  EXPECT_THAT(alone, Exits(0, "overflow = \"saturate\""));
  EXPECT_EQ(shell(probe + "2").output, alone.output);
}

}  // namespace
}  // namespace opconform::testing
