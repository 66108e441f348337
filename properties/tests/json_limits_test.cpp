#include "properties/table/json_limits.hpp"

#include <gmock/gmock.h>

#include "reference/errors.hpp"

namespace opconform {
namespace {

std::string error_of(const JsonLimits& limits, std::string_view text) {
  try {
    require_within(limits, text, "f");
    return "";
  } catch (const UserError& error) {
    return error.what();
  }
}

TEST(JsonLimits, CountEachValueOnceAndNothingInsideAString) {
  const std::string text = R"({"a[[\"[": [-1.5e3, true, [], "\\"],
"b": null})";
  EXPECT_EQ(error_of({text.size(), 3, 9}, text), "");
  EXPECT_EQ(error_of({text.size(), 3, 8}, text),
            "f: line 2, column 6: past the limit of 8 JSON values");
  EXPECT_EQ(error_of({text.size(), 2, 9}, text),
            "f: line 1, column 27: nested past the limit of 2 levels");
  EXPECT_THAT(error_of({text.size() - 1, 3, 9}, text),
              ::testing::StartsWith("f is past the limit"));
}

}  // namespace
}  // namespace opconform
