// A damaged installation, and case files that ask for too much.
#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

class Installation : public Command {
 protected:
  // A copy of the build tree, with this done to its goldens.
  void install(const std::string& damage) const {
    ASSERT_THAT(shell(R"(built=$(dirname $(command -v opconform))/..; rm -rf tree
        mkdir -p tree/bin tree/share/opconform && cp $built/bin/opconform tree/bin &&
        ln -s $built/lib tree/lib && cp -rL $built/share/opconform/golden tree/share/opconform &&
        cd tree/share/opconform/golden && )" +
                      damage),
                Exits(0));
  }
  Ran run_installed() const {
    return shell("tree/bin/opconform run --backend cpu --check reduce_any/int64/golden --jobs 1");
  }
};

TEST_F(Installation, RunsOnlyWithEveryGolden) {
  install("true");
  EXPECT_THAT(run_installed(), Exits(0));
  const std::vector<std::pair<std::string, std::string>> rows{
      {"rm -r published", "that ship with opconform: published/"},
      {"rm -r generated", "that ship with opconform: generated/"},
      {"rm published/*", "that ship with opconform: published/"},
      {"rm -r ../golden", "goldens that ship"},
      {"rm published/reduce_max-nan.json", "published/reduce_max-nan.json"},
      {": > published/reduce_max-nan.json", "the file is empty"},
      {"ln -sf nowhere published/reduce_max-nan.json", "cannot read"}};
  for (const auto& [damage, cause] : rows) {
    install(damage);
    EXPECT_THAT(run_installed(), AllOf(Exits(3, "installation is damaged"), Exits(3, cause)))
        << damage;
  }
}

TEST_F(Installation, GoldenCheckNamesWhatIsLost) {
  install("rm -r published README.md");
  EXPECT_THAT(shell("tree/bin/opconform golden check"),
              Exits(1, "published/reduce_max-nan.json: missing"));
}

TEST_F(Installation, SelftestSaysHowToBuildItsVariants) {
  install("rm ../../../lib");
  EXPECT_THAT(shell("tree/bin/opconform selftest"),
              Exits(2, "build the target opconform_variants"));
}

TEST_F(Command, RegenerationRefusesAFolderOfOtherFiles) {
  EXPECT_THAT(shell("opconform golden regenerate --dir ."), Exits(2, "it holds backend.py"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "generated"));
}

TEST_F(Command, ASmallFileThatAsksForGigabytesIsRefused) {
  const std::string call = R"({"op": "random_uniform", "args": {"shape": [60000000],
      "dtype": "float64", "low": 0, "high": 1, "seed": 1}})";
  write("goldens/published/big.json", R"({"format": 1, "calls": [)" + call + ", " + call + "]}");
  const auto refuses = Exits(2, "past the limit of 1.5 GiB");
  EXPECT_THAT(shell("opconform replay goldens/published/big.json --backend cpu"), refuses);
  EXPECT_THAT(shell("opconform golden check --dir goldens"), refuses);
  EXPECT_THAT(shell("opconform export cases --check reduce_max/float32/golden && "
                    "cp goldens/published/big.json cases/reduce_max/float32-golden-0001.json && "
                    "opconform verify cases"),
              refuses);
}

}  // namespace
}  // namespace opconform::testing
