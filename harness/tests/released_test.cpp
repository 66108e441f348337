// What the first release wrote still opens, and means the same (released/README.md).
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "golden/format/case_file.hpp"
#include "harness/request/gate_file.hpp"
#include "harness/tests/support.hpp"
#include "properties/judge/judge.hpp"

namespace opconform::testing {
namespace {

namespace fs = std::filesystem;

class Released : public Command {
 protected:
  Released() {
    fs::copy(OPCONFORM_RELEASED_FILES, folder_,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
};

TEST_F(Released, EveryCheckNameStillExists) {
  const Ran listed = shell("opconform list --backend cpu");
  std::set<std::string> names;
  std::istringstream words(listed.output);
  for (std::string word; words >> word;) names.insert(word);

  int count = 0;
  std::istringstream lines(read("checks.txt"));
  for (std::string op, dtypes, kinds; lines >> op >> dtypes && std::getline(lines, kinds);) {
    std::istringstream each_dtype(dtypes);
    for (std::string dtype; std::getline(each_dtype, dtype, ',');) {
      std::istringstream each_kind(kinds);
      for (std::string kind; each_kind >> kind; ++count) {
        const std::string name = fmt::format("{}/{}/{}", op, dtype, kind);
        EXPECT_TRUE(names.contains(name)) << name;
      }
    }
  }
  EXPECT_EQ(count, 2096);
}

TEST_F(Released, FailuresOpenWholeAndTheirOutputsAreStillWrong) {
  const Declaration declared = Declaration::parse(R"({"strided": true, "validates": true})");
  const std::vector<fs::path> paths = case_files_in(folder_ / "failures");
  EXPECT_EQ(paths.size(), 14);
  for (const fs::path& path : paths) {
    const CaseFile file = read_case_file(path);
    EXPECT_EQ(to_json(file), read(path)) << path;
    std::vector<Reply> replies;
    for (const std::optional<Reply>& reply : file.replies) replies.push_back(reply.value());
    EXPECT_EQ(replies.size(), file.test.calls.size()) << path;
    EXPECT_TRUE(judge(file.test, replies, declared, Oracle::kPrecise).failed()) << path;
  }
}

TEST_F(Released, FailuresReplay) {
  EXPECT_THAT(shell("opconform replay failures --backend cpu --jobs 1"), Exits(0, "14 pass"));
  EXPECT_THAT(shell("opconform replay failures/reduce_max-float32-special.json "
                    "--backend kernels.py --python /usr/bin/python3"),
              Exits(1, "FAIL reduce_max/float32/special"));
}

TEST_F(Released, AReportKeepsItsVerdict) {
  EXPECT_THAT(shell("opconform merge report.json --json merged.json --html a.html --junit a.xml"),
              Exits(1, "2 fail, 39 pass"));
  EXPECT_EQ(statuses("merged.json"), statuses("report.json"));
}

TEST_F(Released, AReportComparesWithOneOfToday) {
  ASSERT_THAT(shell("opconform run --gate gate.toml --backend numpy --python /usr/bin/python3 "
                    "--jobs 1 --json today.json"),
              Exits(1, "is stale"));
  EXPECT_THAT(shell("opconform compare report.json today.json"), Exits(0, "2 mended"));
  EXPECT_THAT(shell("opconform compare today.json report.json"), Exits(1, "2 broke"));
}

TEST_F(Released, ShardsMergeWithTheirWaivers) {
  EXPECT_THAT(shell("opconform merge shard-1.json shard-2.json --json merged.json"),
              Exits(0, "2 waived, 39 pass"));
  EXPECT_EQ(field("/gate/waivers/0/reason", "merged.json"), "a known defect of reduce_max (value)");
}

TEST_F(Released, AGateFileStaysGreenAndKeepsItsChecks) {
  EXPECT_THAT(shell("opconform run --gate gate.toml --jobs 1 --json now.json"), Exits(0));
  Statuses expected = statuses("shard-1.json");
  expected.merge(statuses("shard-2.json"));
  EXPECT_EQ(statuses("now.json"), expected);
}

TEST_F(Released, TheShippedGateFilesOpenWithEveryWaiver) {
  for (const auto& [name, defects] : {std::pair{"numpy", 4}, {"torch", 13}, {"onnxruntime", 10}}) {
    std::set<std::string> reasons;
    const GateFile gate = read_gate_file(folder_ / fmt::format("gates/{}.toml", name));
    for (const Waiver& waiver : gate.waivers) reasons.insert(waiver.reason);
    EXPECT_EQ(reasons.size(), defects) << name;
  }
}

TEST_F(Released, AnExportVerifiesAsItStandsAndSaysSo) {
  EXPECT_THAT(shell("opconform verify export --json now.json"), Exits(0, "3 pass"));
  EXPECT_EQ(field("/notices/0/kind", "now.json"), "inputs not compared");
}

TEST_F(Released, AnExportStillShowsAMissingFileAnotherOpAndAnEditedGolden) {
  fs::remove(folder_ / "export/reduce_sum/float32-axes-0011.json");
  write("export/spline_basis/float32-precision-0008.json",
        read("export/reduce_sum/float32-axes-0001.json"));
  write("export/reduce_max/float32-golden-0002.json",
        read("export/reduce_max/float32-golden-0001.json"));
  EXPECT_THAT(shell("opconform verify export"),
              AllOf(Exits(1, "3 fail"), Exits(1, "file is missing"), Exits(1, "not those that")));
}

// An export without digests has nothing else by which to show that a file is missing.
TEST_F(Released, TheGeneratedKindsKeepTheirNumbersOfCases) {
  for (const auto& [effort, expected] : {std::pair{"quick", 11'589}, {"standard", 66'089}}) {
    ASSERT_THAT(shell(fmt::format(
                    "opconform list --backend cpu --opset 1 --effort {} --json list.json", effort)),
                Exits(0));
    const auto list = nlohmann::json::parse(read("list.json"));
    int cases = 0;
    for (const auto& check : list["checks"]) {
      if (!glob_matches("*/golden*", check["name"].get<std::string>()))
        cases += check["cases"].get<int>();
    }
    EXPECT_EQ(cases, expected) << effort;
  }
}

TEST_F(Released, ACBackendBuiltOnItsHeaderLoads) {
  fs::create_directory(folder_ / "c/build");
  fs::copy(OPCONFORM_RELEASED_BACKEND, folder_ / "c/build/libmy_backend.so");
  EXPECT_THAT(shell("opconform run --gate c/gate.toml --effort quick --jobs 1"),
              Exits(0, "CONFORMS"));
}

}  // namespace
}  // namespace opconform::testing
