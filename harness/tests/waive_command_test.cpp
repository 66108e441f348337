// `opconform waive`: today's failures become waivers, and tomorrow's still fail.
#include <fmt/core.h>

#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

using ::testing::StartsWith;

class Waiving : public Command {
 protected:
  static std::string with(const std::string& defects) {
    return "--backend backend.py:Defects --check '*/special,*/strided,*/subnormal' --option has=" +
           defects;
  }
  Ran waive(const std::string& flags) const {
    return shell("opconform waive --gate gate.toml --jobs 1 " + flags);
  }
  int count_in_gate(const std::string& text) const {
    return std::stoi(shell(fmt::format("grep -cF '{}' gate.toml", text)).output);
  }
};

TEST_F(Waiving, TheNextRunIsGreenAndANewFaultIsRed) {
  const std::string before =
      "# Ours.\n\n" + read("gate.toml") + "[contract]   # pinned\nstrided=true";
  write("gate.toml", before);
  ASSERT_THAT(waive(with("views+nan")), Exits(0, "Added 2 waivers to gate.toml, and 2 cases"));
  const std::string after = read("gate.toml");
  EXPECT_THAT(after, AllOf(StartsWith(before + "\n\n[[waiver]]\n"), HasSubstr("when = [\"view\"]"),
                           HasSubstr("when = [\"nan\", ")));
  EXPECT_EQ(count_in_gate("case = \"waived/"), 2);

  remove_all(folder_ / "failures");
  EXPECT_THAT(run(with("views+nan")), Exits(0, " waived"));
  EXPECT_THAT(run(with("views+nan+flush")), Exits(1, "subnormals=flush"));
  EXPECT_THAT(waive(with("views+nan")), Exits(0, "is unchanged"));
  EXPECT_EQ(read("gate.toml"), after);
}

TEST_F(Waiving, FindsTheDefectThatACrashHid) {
  write("hidden.py", R"(
import os, numpy as np
from backend import Backend as Correct
class Backend(Correct):
    def reduce_max(self, x, dims, keepdim, dtype):
        if np.isnan(x).any():
            os.abort()
        return np.nan_to_num(super().reduce_max(x, dims, keepdim, dtype))
)");
  const std::string flags = "--backend hidden.py --check '*/special'";
  ASSERT_THAT(waive(flags), Exits(0));
  EXPECT_THAT(read("gate.toml"), AllOf(HasSubstr("[\"nan\"]\nstatus = \"crash\""),
                                       HasSubstr("when = [\"infinity\"]\n")));
  EXPECT_THAT(run(flags), Exits(0, "1 waived, 1 pass"));
}

TEST_F(Waiving, WaivesHangsAndMissingOpsByNameAndStatus) {
  write("gate.toml",
        "ops = ['reduce_max', 'reduce_min', 'reduce_any']\npython = '/usr/bin/python3'\n");
  const std::string flags =
      "--backend backend.py --option fault=hang --effort quick --timeout 1 "
      "--check 'reduce_any/*,*/short'";
  ASSERT_THAT(waive(flags), Exits(0, "Added 2 waivers"));
  EXPECT_THAT(read("gate.toml"),
              AllOf(HasSubstr("reduce_max/float32/short\"]\nstatus = \"timeout\""),
                    HasSubstr("status = \"unsupported\"")));
}

TEST_F(Waiving, KeepsTheFilesSpellingAndLeavesItsOwnWaiversAlone) {
  const std::string before =
      "\xef\xbb\xbfops = ['*_max', '*_min']\r\neffort = 'quick'\r\npython = '/usr/bin/python3'\r\n"
      " [[Waiver]] # old\r\nchecks = 'reduce_min/*/special'\r\nreason = 'mended since'\r\n";
  write("gate.toml", before);
  write("kept/reduce_max-float32-special.json", "another case");
  EXPECT_THAT(waive("--backend backend.py --option fault=nan --check '*/special' --cases kept"),
              AllOf(Exits(1, "is stale"), Exits(1, "Added 1 waiver")));
  EXPECT_THAT(read("gate.toml"), AllOf(StartsWith(before + "\r\n[[Waiver]]\r\n"),
                                       HasSubstr("kept/reduce_max-float32-special-2.json\"\r\n")));
  EXPECT_EQ(read("kept/reduce_max-float32-special.json"), "another case");
}

TEST_F(Waiving, WritesNothingUnlessItCanFinish) {
  const std::string before = read("gate.toml");
  EXPECT_THAT(shell("opconform waive"), Exits(2, "--gate"));
  EXPECT_THAT(waive("--backend absent.py"), Exits(3, "cannot load"));
  EXPECT_THAT(waive("--cases backend.py"), Exits(2, "is not a folder"));
  EXPECT_EQ(read("gate.toml"), before);
  add_to_gate("waiver = [{checks = '*/short', reason = 'inline'}]\n");
  EXPECT_THAT(waive(""), Exits(2, "must be a [[waiver]] table"));
}

}  // namespace
}  // namespace opconform::testing
