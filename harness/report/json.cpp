#include "harness/report/files.hpp"
#include "harness/report/json_file.hpp"
#include "harness/report/waivers.hpp"

namespace opconform {
namespace {

constexpr uint64_t kMaxChecks = 20'000;
// Far above any real tally, and small enough that kMaxChecks of them add up within an int64.
constexpr uint64_t kMaxTally = uint64_t{1} << 48;

// Written only where they are not empty.
const std::pair<const char*, std::string CheckRecord::*> kOptionalTexts[]{
    {"cause", &CheckRecord::cause},         {"shrunk_from", &CheckRecord::shrunk_from},
    {"case_file", &CheckRecord::case_file}, {"replay", &CheckRecord::replay},
    {"waiver", &CheckRecord::waiver},       {"purpose", &CheckRecord::purpose}};

Json json_of(const CheckRecord& check) {
  Json json{{"name", check.name},        {"op", check.op},
            {"dtype", check.dtype},      {"status", name_of(check.status)},
            {"cases", check.cases},      {"required", check.required},
            {"position", check.position}};
  for (const auto& [key, member] : kOptionalTexts) {
    if (!(check.*member).empty()) json[key] = check.*member;
  }
  if (!check.lines.empty()) {
    json["lines"] = check.lines;
    json["conforms_under"] = check.conforms_under;
    json["case_size"] = check.case_size;
  }
  json["worst_share"] = check.worst_share;
  Json& shares = json["share_by_length"] = Json::object();
  for (const auto& [length, share] : check.share_by_length) shares[std::to_string(length)] = share;
  if (!check.histogram.empty()) json["histogram"] = check.histogram;
  json["reached"] = check.reached;
  json["terms"] = check.terms;
  json["judge_seconds"] = check.judge_seconds;
  json["seconds"] = check.seconds;
  return json;
}

Json gate_json(const Report& report) {
  Json waivers = Json::array();
  for (const Waiver& waiver : report.waivers) {
    waivers.push_back({{"checks", waiver.checks},
                       {"reason", waiver.reason},
                       {"link", waiver.link},
                       {"expires", waiver.expires},
                       {"line", waiver.line},
                       {"entry_line", waiver.entry_line},
                       {"matches", waiver.matches}});
  }
  return {{"file", report.gate}, {"waivers", waivers}, {"problems", waiver_problems(report)}};
}

void read_figures(const JsonInput& json, CheckRecord& check) {
  check.worst_share = json["worst_share"].number();
  for (const auto& [key, share] : json["share_by_length"].members()) {
    const int64_t length = std::strtoll(key.c_str(), nullptr, 10);
    if (length < 1) share.fail("the key is no length");
    check.share_by_length[length] = share.number();
  }
  if (json.has("histogram")) {
    for (const JsonInput& bin : json["histogram"].elements()) {
      check.histogram.push_back(bin.natural(kMaxTally));
    }
  }
  for (const auto& [feature, cases] : json["reached"].members()) {
    check.reached[feature] = cases.count();
  }
  check.terms = json["terms"].natural(kMaxTally);
  check.judge_seconds = json["judge_seconds"].number();
  check.seconds = json["seconds"].number();
}

CheckRecord read_check(const JsonInput& json) {
  CheckRecord check{json["name"].text(), json["op"].parsed(op_named).name,
                    std::string(name_of(json["dtype"].parsed(dtype_named)))};
  check.status = json["status"].parsed(status_named);
  check.cases = json["cases"].count();
  check.required = json["required"].boolean();
  check.position = json["position"].count();
  for (const auto& [key, member] : kOptionalTexts) {
    if (json.has(key)) check.*member = json[key].text();
  }
  if (json.has("lines")) {
    check.lines = json["lines"].texts();
    check.conforms_under = json["conforms_under"].texts();
    check.case_size = json["case_size"].natural(kMaxTally);
  }
  read_figures(json, check);
  return check;
}

void read_gate(const JsonInput& json, Report& report) {
  report.gate = json["file"].text();
  for (const JsonInput& waiver : json["waivers"].elements()) {
    if (report.waivers.size() == kMaxWaivers) waiver.fail("past the limit on waivers");
    report.waivers.push_back({waiver["checks"].text(), waiver["reason"].text(),
                              waiver["link"].text(), waiver["expires"].text(),
                              waiver["line"].count(), waiver["entry_line"].count(),
                              waiver["matches"].count()});
  }
}

void read_plan(const JsonInput& json, Report& report) {
  report.planned = static_cast<int>(json["checks"].natural(kMaxChecks));
  report.plan_digest = json["digest"].text();
  report.whole_ops = json["whole_ops"].boolean();
  report.shard = {json["shard"].count(), static_cast<int>(json["shards"].natural(kMaxChecks))};
  report.not_run = static_cast<int>(json["not_run"].natural(kMaxChecks));
  if (report.shard.index < 1 || report.shard.index > report.shard.count) {
    json["shard"].fail("there is no such shard");
  }
}

void read_backend(const JsonInput& json, Report& report) {
  report.backend = json["spec"].text();
  report.backend_name = json["name"].text();
  report.backend_version = json["version"].text();
  for (const auto& [key, value] : json["options"].members()) report.options[key] = value.text();
}

}  // namespace

std::string to_json(const Report& report) {
  Json json{{"format", 1},
            {"opconform", report.version},
            {"date", report.date},
            {"verdict", verdict_line(report)},
            {"exit_status", static_cast<int>(exit_status(report))},
            {"complete", report.complete()},
            {"stopped", report.stopped},
            {"errors", report.errors},
            {"backend",
             {{"spec", report.backend},
              {"name", report.backend_name},
              {"version", report.backend_version},
              {"options", report.options}}},
            {"profile", report.profile},
            {"contract", Json::parse(report.contract)},
            {"departures", report.departures},
            {"seed", report.seed},
            {"effort", report.effort},
            {"max_shapes", report.max_shapes},
            {"gate", gate_json(report)},
            {"plan",
             {{"checks", report.planned},
              {"digest", report.plan_digest},
              {"whole_ops", report.whole_ops},
              {"shard", report.shard.index},
              {"shards", report.shard.count},
              {"not_run", report.not_run}}},
            {"checks", Json::array()}};
  for (const CheckRecord& check : report.checks) json["checks"].push_back(json_of(check));
  return json_text(json);
}

Report read_report(const std::string& path) {
  const JsonInput::Tree tree = JsonInput::read(path);
  const JsonInput json(tree, path + ": ");
  Report report{json["opconform"].text(), json["date"].text()};
  report.stopped = json["stopped"].text();
  report.errors = json["errors"].texts();
  read_backend(json["backend"], report);
  report.profile = json["profile"].text();
  report.contract = json["contract"].dump();
  for (const auto& [departure, ops] : json["departures"].members()) {
    report.departures[departure] = ops.texts();
  }
  report.seed = json["seed"].natural();
  report.effort = json["effort"].text();
  report.max_shapes = json["max_shapes"].count();
  read_gate(json["gate"], report);
  read_plan(json["plan"], report);
  for (const JsonInput& check : json["checks"].elements()) {
    report.checks.push_back(read_check(check));
  }
  return report;
}

}  // namespace opconform
