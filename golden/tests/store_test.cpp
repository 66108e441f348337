#include "golden/store.hpp"

#include <gmock/gmock.h>

#include "golden/files.hpp"
#include "golden/format/json_tree.hpp"
#include "golden/tests/scratch.hpp"
#include "properties/judge/judge.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

const fs::path kShipped = "share/opconform/golden/";
const std::string kGenerated = "generated/reduce_count_nonzero-int64-poptorch.json";
const std::string kPublished = "published/spline_conv-five-nodes.json";

// A copy of the shipped goldens, to damage.
class Goldens : public ::testing::Test {
 protected:
  Goldens() { fs::copy(kShipped, folder_.path(), fs::copy_options::recursive); }

  std::string text_of(const std::string& name) {
    return read_file(folder_ / name, kMaxCaseFileBytes);
  }
  void edit(const std::string& name, const std::string& from, const std::string& to) {
    std::string text = text_of(name);
    write_file_atomically(folder_ / name, text.replace(text.find(from), from.size(), to));
  }

  testing::Scratch folder_;
};

TEST(ShippedGoldens, AreFreshRightAndSmall) {
  const GoldenAudit audit = check_goldens(kShipped);
  EXPECT_THAT(audit.problems, IsEmpty());
  const std::vector<fs::path> paths = case_files_in(kShipped);
  EXPECT_EQ(audit.published + audit.generated, paths.size());
  uint64_t bytes = 0;
  for (const fs::path& path : paths) bytes += fs::file_size(path);
  EXPECT_LT(bytes, 2'000'000);
}

TEST_F(Goldens, CheckFindsEachProblem) {
  edit(kGenerated, "\"keepdim\": false", "\"keepdim\": true");
  fs::rename(folder_ / "generated/reduce_any-int64-poptorch.json", folder_ / "generated/old.json");
  edit(kPublished, "39.5", "39.50001");
  edit("published/reduce_max-nan.json", "golden_special", "golden");
  edit("published/reduce_any-zeros.json", "poplibs commit b15b8790", "");
  edit("published/spline_basis-negative-pseudo.json", "-0.3", "0.3");
  EXPECT_THAT(check_goldens(folder_.path()).problems,
              UnorderedElementsAre(
                  StartsWith(kGenerated + ": stale"),
                  StartsWith("generated/reduce_any-int64-poptorch.json: missing"),
                  StartsWith("generated/old.json: stray"),
                  StartsWith(kPublished + ": wrong: call 1: out[1, 0] = 39.50001"),
                  HasSubstr("call 1: its input belongs in the kind golden_special"),
                  HasSubstr("call 2: its input belongs in the kind golden_special"),
                  HasSubstr("names its \"source\""), HasSubstr("\"expected\" is missing")));
}

TEST_F(Goldens, RegenerationMendsTheGeneratedAndNeverThePublished) {
  const std::string fresh = text_of(kGenerated);
  write_file_atomically(folder_ / kGenerated, "not even JSON");
  edit(kPublished, "39.5", "40");
  const std::string wrong = text_of(kPublished);

  const GoldenAudit audit = regenerate_goldens(folder_.path());
  EXPECT_THAT(audit.rewritten, ElementsAre(kGenerated));
  EXPECT_THAT(audit.problems, ElementsAre(StartsWith(kPublished + ": wrong")));
  EXPECT_EQ(text_of(kGenerated), fresh);
  EXPECT_EQ(text_of(kPublished), wrong);
}

TEST_F(Goldens, ALostPublishedOneIsAProblem) {
  fs::remove(folder_ / kPublished);
  EXPECT_THAT(check_goldens(folder_.path()).problems,
              ElementsAre(StartsWith(kPublished + ": missing")));
}

TEST_F(Goldens, AMisplacedPublishedOneIsNeverSaidToBeNeedless) {
  fs::copy(folder_ / kPublished, folder_ / "generated/moved.json");
  fs::create_directory(folder_ / "cases");
  fs::copy(folder_ / kPublished, folder_ / "cases/moved.json");
  EXPECT_THAT(check_goldens(folder_.path()).problems,
              ElementsAre("cases/moved.json: stray: goldens lie in generated/ and published/",
                          "generated/moved.json: stray: it names a source; move it to published/"));
}

TEST(GoldenFolder, RegenerationWritesNothingAmongOtherFiles) {
  const testing::Scratch top;
  for (const char* name :
       {"golden/cases/published/a.json", "golden/cases/generated/.keep", "readme/README.md",
        "built/generated/parser.c", "mixed/generated/.keep", "mixed/report.json"}) {
    write_file_atomically(top / name, "");
  }
  const auto entries = [&] {
    return std::distance(fs::recursive_directory_iterator(top.path()), {});
  };
  const auto before = entries();
  for (const char* name :
       {"golden", "golden/cases/published", "golden/cases/generated/", "golden/cases/generated/new",
        "readme", "readme/README.md", "built", "mixed"}) {
    EXPECT_THAT([&] { regenerate_goldens(top / name); },
                ::testing::ThrowsMessage<UserError>(HasSubstr("is not a folder of goldens")))
        << name;
  }
  EXPECT_THROW(check_goldens(top / "golden"), UserError);
  EXPECT_EQ(entries(), before);
}

TEST(GoldenFolder, RegenerationFillsANewOne) {
  const testing::Scratch top;
  const GoldenAudit audit = regenerate_goldens(top / "new");
  EXPECT_THAT(audit.rewritten, Contains(kGenerated));
  EXPECT_THAT(audit.problems, IsEmpty());
}

TEST_F(Goldens, AFullDiskLeavesThemWhole) {
  edit(kGenerated, "At the shapes", "An older note");
  const std::string before = text_of(kGenerated);
  const auto regenerate = [&] {
    const testing::FullDisk full;
    regenerate_goldens(folder_.path());
  };
  EXPECT_THROW(regenerate(), std::system_error);
  EXPECT_EQ(text_of(kGenerated), before);
}

TEST_F(Goldens, OneThatNoCheckWouldRunIsAnError) {
  edit(kPublished, "spline_conv/float32/golden", "spline_basis/float32/golden");
  EXPECT_THAT([&] { load_goldens(folder_.path()); },
              ::testing::ThrowsMessage<UserError>(HasSubstr("must be spline_conv/DTYPE/golden")));
}

std::vector<Check> checks_of(const std::string& op, const std::string& contract,
                             const std::vector<DType>& dtypes = {DType::kFloat32}) {
  static const std::vector<CaseFile> goldens = load_goldens(kShipped);
  return golden_checks(goldens, {&op_named(op), DType::kFloat32,
                                 Declaration::parse(contract).contract_for(op), dtypes});
}

std::vector<std::string> kinds_of(const std::vector<Check>& checks) {
  std::vector<std::string> kinds;
  for (const Check& check : checks) kinds.push_back(check.kind.name);
  return kinds;
}

TEST(GoldenChecks, ApplyWhereTheContractAndTheTypesAdmitThem) {
  EXPECT_THAT(kinds_of(checks_of("spline_weighting", "{}")), ElementsAre("golden"));
  EXPECT_THAT(kinds_of(checks_of("spline_weighting", R"({"strided": true})")),
              ElementsAre("golden", "golden_strided"));
  EXPECT_THAT(kinds_of(checks_of("spline_basis", "{}")), ElementsAre("golden"));
  EXPECT_THAT(kinds_of(checks_of("spline_basis", R"({"validates": true})")),
              ElementsAre("golden", "golden_invalid"));
  EXPECT_THAT(kinds_of(checks_of("cluster_epoch", "{}")), Contains("golden_refusal"));
  EXPECT_THAT(kinds_of(checks_of("reduce_nansum", "{}")), Not(Contains("golden_special_dtype")));
  EXPECT_THAT(kinds_of(checks_of("reduce_nansum", "{}", all_dtypes())),
              Contains("golden_special_dtype"));
}

TEST(GoldenChecks, SendTheBackendsIndexType) {
  const Check check = checks_of("spline_weighting", R"({"index": "int32"})").at(0);
  const Case test = generate_case(check, kDefaultSeed, 0);
  EXPECT_EQ(test.calls.at(0).tensor("weight_index").dtype(), DType::kInt32);
}

}  // namespace
}  // namespace opconform
