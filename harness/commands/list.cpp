#include <algorithm>
#include <cstdio>

#include "harness/commands/commands.hpp"
#include "harness/report/formats/json_file.hpp"
#include "harness/run/schedule.hpp"
#include "harness/system/streams.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

void print_list(const std::vector<CheckRecord>& checks) {
  size_t width = 0;
  for (const CheckRecord& check : checks) width = std::max(width, check.name.size());
  for (const CheckRecord& check : checks) {
    const char* mark = check.status == Status::kUnsupported ? " (unsupported)" : "";
    print_line(fmt::format("{:<{}}  {}{}", check.name, width, check.purpose, mark));
  }
}

std::string list_json(const Schedule& schedule) {
  Json checks = Json::array();
  for (const CheckRecord& check : schedule.records) {
    checks.push_back({{"name", check.name},
                      {"op", check.op},
                      {"dtype", check.dtype},
                      {"purpose", check.purpose},
                      {"cases", schedule.checks[checks.size()].count},
                      {"supported", check.status != Status::kUnsupported}});
  }
  return json_text({{"format", 1}, {"checks", checks}});
}

}  // namespace

ExitStatus list_checks(const Request& request, const std::string& json) {
  if (json != "-") require_writable({json}, request.inputs());
  const Schedule schedule = schedule_checks(request, Worker(request.backend()).info());
  if (json.empty()) {
    print_list(schedule.records);
  } else if (json == "-") {
    write_to(stdout, list_json(schedule));
  } else {
    write_output(json, list_json(schedule));
  }
  require_output_written();
  return kConforms;
}

}  // namespace opconform
