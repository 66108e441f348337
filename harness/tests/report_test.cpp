#include <gmock/gmock.h>

#include <pugixml.hpp>

#include "harness/report/files.hpp"
#include "harness/report/groups.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kHostile = "<script>'\"&]]>\x1b[2J\xff\xef\xbf\xbe";

Report report_of(const std::vector<std::pair<std::string, Status>>& checks) {
  Report report;
  for (const auto& [name, status] : checks) {
    const size_t slash = name.find('/');
    report.checks.push_back({.name = name,
                             .op = name.substr(0, slash),
                             .dtype = name.substr(slash + 1, name.rfind('/') - slash - 1),
                             .status = status,
                             .cases = 1,
                             .cause = "value",
                             .trigger = Conditions()});
  }
  report.planned = static_cast<int>(checks.size());
  report.whole_ops = true;
  return report;
}

Report hostile_report() {
  Report report = report_of({{"a/float32/x", Status::kCrash},
                             {"a/float32/y", Status::kWaived},
                             {"a/float32/z", Status::kPass},
                             {"a/float16/z", Status::kInconclusive}});
  report.backend_name = report.backend_version = report.checks[1].waiver = kHostile;
  report.options[kHostile] = kHostile;
  report.checks[0].lines = {kHostile};
  report.waivers = {{"a/float32/y", kHostile, "javascript:alert(1)", "", 1, 1, 1}};
  return report;
}

TEST(Text, OnlyControlsAndBrokenUtf8AreEscaped) {
  EXPECT_EQ(printable("größe → \"x\" \\"), "größe → \"x\" \\");
  EXPECT_EQ(printable(std::string("\0\n\x7f", 3)), R"(\x00\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b|\xed\xa0\x80|\xc0\xaf|\xe2\x82"),
            R"(\xc2\x9b|\xed\xa0\x80|\xc0\xaf|\xe2\x82)");
}

TEST(Reports, JUnitKeepsTextAsTextAndSkipsApartFromPasses) {
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(to_junit(hostile_report()).c_str()));
  const pugi::xml_node suite = document.child("testsuites").child("testsuite");
  EXPECT_EQ(suite.attribute("tests").as_int(), 4);
  EXPECT_EQ(suite.attribute("failures").as_int(), 1);
  EXPECT_EQ(suite.attribute("skipped").as_int(), 2);
  EXPECT_STREQ(suite.child("testcase").child_value("failure"),
               R"(<script>'"&]]>\x1b[2J\xff\xef\xbf\xbe)");
}

TEST(Reports, JUnitIsRedWhenNoCheckPassed) {
  EXPECT_THAT(to_junit(report_of({{"a/float32/x", Status::kInconclusive}})),
              HasSubstr("failures=\"1\""));
}

TEST(Reports, HtmlAndJsonKeepTextAsText) {
  const auto is_clean = AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xff")));
  EXPECT_THAT(to_html(hostile_report()),
              AllOf(is_clean, HasSubstr("&#60;script&#62;"), Not(HasSubstr("<script")),
                    Not(HasSubstr("='javascript"))));
  EXPECT_THAT(to_json(hostile_report()), AllOf(is_clean, HasSubstr("\\u001b")));
}

TEST(Reports, HtmlPlotsErrorsAndDistributions) {
  Report report = report_of({{"a/float32/x", Status::kPass}});
  EXPECT_THAT(to_html(report), Not(HasSubstr("<svg")));
  report.checks[0].worst_share = std::numeric_limits<double>::infinity();
  report.checks[0].share_by_length = {{1, 0}, {64, 0.25}, {4096, report.checks[0].worst_share}};
  report.checks[0].histogram = {10, 30};
  EXPECT_THAT(to_html(report), AllOf(HasSubstr("up to 64 terms: 0.25"), HasSubstr("40 samples"),
                                     Not(HasSubstr("'nan")), Not(HasSubstr("inf'"))));
}

TEST(Reports, InconclusiveNeitherFailsNorPassesARun) {
  Report report =
      report_of({{"a/float32/x", Status::kInconclusive}, {"a/float32/y", Status::kWaived}});
  EXPECT_EQ(exit_status(report), kDoesNotConform);
  report.checks[1].status = Status::kPass;
  EXPECT_EQ(exit_status(report), kConforms);
  report.errors = {"our own fault"};
  EXPECT_EQ(exit_status(report), kCouldNotRun);
}

TEST(Groups, ADepartureJoinsAFamilyAndTheSmallestCaseLeads) {
  using enum Status;
  Report report = report_of({{"f_a/float16/x", kFail},
                             {"f_b/float16/x", kFail},
                             {"g_a/float16/x", kFail},
                             {"f_a/float16/y", kFail},
                             {"f_b/float16/y", kFail}});
  report.checks[0].conforms_under = {"rounding=stochastic", "accumulate=storage"};
  report.checks[1].conforms_under = report.checks[2].conforms_under = {"accumulate=storage"};
  report.checks[0].case_size = 100;
  const auto groups = failure_groups(report);
  ASSERT_EQ(groups.size(), 4);
  EXPECT_THAT(groups[0], ElementsAre(&report.checks[1], &report.checks[0]));
}

TEST(Groups, OnlyOneTriggerMakesOneGroup) {
  using enum Status;
  Report report = report_of({{"a/float32/w", kFail},
                             {"a/float32/x", kFail},
                             {"a/float32/y", kFail},
                             {"a/float32/z", kFail}});
  report.checks[0].trigger = report.checks[2].trigger = Conditions{{"view"}};
  report.checks[1].trigger = Conditions{{"nan"}, {"n", 4096}};
  report.checks[3].trigger.reset();
  const auto groups = failure_groups(report);
  ASSERT_EQ(groups.size(), 3);
  EXPECT_EQ(likeness_of(groups[0]), "the same trigger in 1 more");
}

TEST(Matrix, AFractionAlwaysCountsPasses) {
  using enum Status;
  EXPECT_EQ((Tally{{{kPass, 19}, {kInconclusive, 1}}}.cell()), "19/20 pass");
  EXPECT_EQ((Tally{{{kPass, 19}, {kFail, 1}}}.cell()), "19/20 pass, 1 FAIL");
  EXPECT_EQ((Tally{{{kPass, 20}}}.cell()), "20 pass");
}

TEST(Groups, AGlobStandsOnlyForChecksThatAllFailed) {
  using enum Status;
  Report report = report_of({{"a/float32/x", kFail},
                             {"a/float32/y", kPass},
                             {"a/float32/z", kFail},
                             {"a/float16/x", kFail},
                             {"a/float16/y", kPass},
                             {"a/float16/z", kPass}});
  EXPECT_THAT(short_names(failure_groups(report)[0], report), ElementsAre("a/*/x", "a/float32/z"));
  ++report.planned;
  EXPECT_EQ(short_names(failure_groups(report)[0], report).size(), 3);
}

}  // namespace
}  // namespace opconform
