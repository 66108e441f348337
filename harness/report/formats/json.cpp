#include "harness/report/files.hpp"
#include "harness/report/formats/json_file.hpp"
#include "harness/report/notices.hpp"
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
    {"waiver", &CheckRecord::waiver},       {"purpose", &CheckRecord::purpose},
    {"script", &CheckRecord::script}};

void add_failure(const CheckRecord& check, Json& json) {
  for (const auto& [key, member] : kOptionalTexts) {
    if (!(check.*member).empty()) json[key] = check.*member;
  }
  if (!check.lines.empty()) {
    json["lines"] = check.lines;
    json["conforms_under"] = check.conforms_under;
    json["case_size"] = check.case_size;
  }
  if (check.trigger) json["trigger"] = texts_of(*check.trigger);
}

Json json_of(const FunctionErrors& errors) {
  Json binades = Json::array();
  for (const auto& [binade, worst] : errors.by_binade)
    binades.push_back({worst.ulps, worst.inputs});
  return {{"ulps", errors.worst().ulps},
          {"inputs", errors.worst().inputs},
          {"budget", errors.budget},
          {"by_binade", binades}};
}

FunctionErrors read_errors(const JsonInput& json) {
  FunctionErrors errors{{}, json["budget"].number()};
  for (const JsonInput& entry : json["by_binade"].elements()) {
    const std::vector<JsonInput> parts = entry.elements();
    if (parts.size() != 2 || parts[1].elements().empty())
      entry.fail("expected an error and its inputs");
    FunctionErrors::Worst worst{parts[0].number()};
    for (const JsonInput& input : parts[1].elements()) worst.inputs.push_back(input.number());
    errors.by_binade[FunctionErrors::binade_of(worst.inputs[0])] = worst;
  }
  return errors;
}

}  // namespace

Json json_of(const CheckRecord& check) {
  Json json{{"name", check.name},        {"op", check.op},
            {"dtype", check.dtype},      {"status", name_of(check.status)},
            {"cases", check.cases},      {"required", check.required},
            {"position", check.position}};
  add_failure(check, json);
  for (const CheckRecord& further : check.further) {
    add_failure(further, json["further"].emplace_back(Json{{"status", name_of(further.status)}}));
  }
  if (check.waived_status != Status::kInconclusive) {
    json["waived"] = {{"status", name_of(check.waived_status)},
                      {"cases", check.waived_cases},
                      {"waivers", check.waivers_used}};
  }
  json["worst_share"] = check.worst_share;
  Json& shares = json["share_by_length"] = Json::object();
  for (const auto& [length, share] : check.share_by_length) shares[std::to_string(length)] = share;
  if (!check.histogram.empty()) json["histogram"] = check.histogram;
  if (!check.errors.by_binade.empty()) json["function_error"] = json_of(check.errors);
  json["reached"] = check.reached;
  if (check.pairs.planned() > 0) {
    json["pairs"] = {{"reached", check.pairs.reached}, {"missed", check.pairs.missed}};
  }
  json["distinct_calls"] = check.shapes.distinct_calls;
  if (!check.shapes.digests.empty()) json["call_digests"] = check.shapes.digests;
  if (check.shapes.lost_pairs > 0) {
    json["lost_pairs"] = {{"count", check.shapes.lost_pairs}, {"first", check.shapes.first_lost}};
  }
  json["terms"] = check.terms;
  json["judge_seconds"] = check.judge_seconds;
  json["seconds"] = check.seconds;
  return json;
}

namespace {

Json json_of(const Waiver& waiver) {
  Json json{{"checks", waiver.checks},  {"reason", waiver.reason},
            {"link", waiver.link},      {"expires", waiver.expires},
            {"line", waiver.line},      {"entry_line", waiver.entry_line},
            {"matches", waiver.matches}};
  const auto& [outcomes, when, under] = waiver.excuse;
  for (const Outcome outcome : outcomes) json["status"].push_back(name_of(status_of(outcome)));
  for (const Condition& condition : when) json["when"].push_back(condition.text());
  for (const Declaration::Rule& rule : under) json["under"].push_back(rule.text());
  if (!waiver.whole_ops.empty()) json["whole_ops"] = waiver.whole_ops;
  if (!waiver.witness.empty()) json["case"] = waiver.witness;
  if (waiver.witness_status) {
    json["case_status"] = name_of(*waiver.witness_status);
    json["covers_case"] = waiver.covers_witness;
  }
  return json;
}

Json gate_json(const Report& report) {
  Json waivers = Json::array();
  for (const Waiver& waiver : report.waivers) waivers.push_back(json_of(waiver));
  return {{"file", report.gate},
          {"as_written", report.as_written},
          {"waivers", waivers},
          {"problems", waiver_problems(report)}};
}

Json notices_json(const Report& report) {
  Json notices = Json::array();
  for (const Notice& notice : notices_of(report)) {
    // The others are made again from the checks, which `merge` has more of.
    const bool is_of_settings = notices.size() < report.notices.size();
    notices.push_back({{"kind", notice.kind},
                       {"brief", notice.brief},
                       {"text", notice.text},
                       {"of_settings", is_of_settings}});
  }
  return notices;
}

// None, for a list that the first release did not write.
std::vector<JsonInput> optional_list(const JsonInput& json, const char* key) {
  return json.has(key) ? json[key].elements() : std::vector<JsonInput>();
}

Conditions read_conditions(const JsonInput& json, const char* key) {
  Conditions conditions;
  for (const JsonInput& text : optional_list(json, key)) {
    conditions.push_back(text.parsed(Condition::parse));
  }
  return conditions;
}

void read_failure(const JsonInput& json, CheckRecord& check) {
  check.status = json["status"].parsed(status_named);
  for (const auto& [key, member] : kOptionalTexts) {
    if (json.has(key)) check.*member = json[key].text();
  }
  if (json.has("lines")) {
    check.lines = json["lines"].texts();
    for (const JsonInput& departure : json["conforms_under"].elements()) {
      departure.parsed(rules_of);
      check.conforms_under.push_back(departure.text());
    }
    check.case_size = json["case_size"].natural(kMaxTally);
  }
  if (json.has("trigger")) check.trigger = read_conditions(json, "trigger");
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
  if (json.has("function_error")) check.errors = read_errors(json["function_error"]);
  for (const auto& [feature, cases] : json["reached"].members()) {
    check.reached[feature] = cases.count();
  }
  if (json.has("pairs")) {
    check.pairs.reached = json["pairs"]["reached"].count();
    check.pairs.missed = json["pairs"]["missed"].texts();
  }
  if (json.has("distinct_calls")) check.shapes.distinct_calls = json["distinct_calls"].count();
  for (const JsonInput& digest : optional_list(json, "call_digests")) {
    check.shapes.digests.push_back(digest.natural());
  }
  if (json.has("lost_pairs")) {
    check.shapes.lost_pairs = json["lost_pairs"]["count"].count();
    check.shapes.first_lost = json["lost_pairs"]["first"].texts();
  }
  check.terms = json["terms"].natural(kMaxTally);
  check.judge_seconds = json["judge_seconds"].number();
  check.seconds = json["seconds"].number();
}

}  // namespace

CheckRecord read_check(const JsonInput& json) {
  CheckRecord check{json["name"].text(), json["op"].parsed(valid_op_name),
                    std::string(name_of(json["dtype"].parsed(dtype_named)))};
  check.cases = json["cases"].count();
  check.required = json["required"].boolean();
  check.position = json["position"].count();
  std::vector<CheckRecord> further;
  for (const JsonInput& failure : optional_list(json, "further")) {
    read_failure(failure, further.emplace_back(check));
  }
  check.further = std::move(further);
  read_failure(json, check);
  if (json.has("waived")) {
    check.waived_status = json["waived"]["status"].parsed(status_named);
    check.waived_cases = json["waived"]["cases"].count();
    for (const JsonInput& position : json["waived"]["waivers"].elements()) {
      check.waivers_used.push_back(position.count());
    }
  }
  read_figures(json, check);
  return check;
}

namespace {

Waiver read_waiver(const JsonInput& json) {
  Waiver waiver{json["checks"].text(),  json["reason"].text(), json["link"].text(),
                json["expires"].text(), json["line"].count(),  json["entry_line"].count(),
                json["matches"].count()};
  for (const JsonInput& status : optional_list(json, "status")) {
    waiver.excuse.outcomes.push_back(status.parsed(waivable_outcome));
  }
  waiver.excuse.when = read_conditions(json, "when");
  for (const JsonInput& rule : optional_list(json, "under")) {
    waiver.excuse.under.push_back(rule.parsed(Declaration::Rule::parse));
  }
  if (json.has("whole_ops")) waiver.whole_ops = json["whole_ops"].texts();
  if (json.has("case")) waiver.witness = json["case"].text();
  if (json.has("case_status")) {
    waiver.witness_status = json["case_status"].parsed(status_named);
    waiver.covers_witness = json["covers_case"].boolean();
  }
  return waiver;
}

void read_gate(const JsonInput& json, Report& report) {
  report.gate = json["file"].text();
  if (json.has("as_written")) report.as_written = json["as_written"].boolean();
  for (const JsonInput& waiver : json["waivers"].elements()) {
    if (report.waivers.size() == kMaxWaivers) waiver.fail("past the limit on waivers");
    report.waivers.push_back(read_waiver(waiver));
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
  if (json.has("launcher")) report.launcher = json["launcher"].text();
  if (json.has("digest")) report.backend_digest = json["digest"].text();
  for (const auto& [key, value] : json["options"].members()) report.options[key] = value.text();
}

}  // namespace

std::string to_json(const CheckRecord& check) { return json_text(json_of(check)); }

std::string to_json(const Report& report) {
  Json json{{"format", 1},
            {"opconform", report.version},
            {"date", report.date},
            {"verdict", verdict_line(report)},
            {"exit_status", static_cast<int>(exit_status(report))},
            {"complete", report.complete()},
            {"stopped", report.stopped},
            {"errors", report.errors},
            {"notices", notices_json(report)},
            {"backend",
             {{"spec", report.backend},
              {"name", report.backend_name},
              {"version", report.backend_version},
              {"digest", report.backend_digest},
              {"launcher", report.launcher},
              {"options", report.options}}},
            {"profile", report.profile},
            {"contract", Json::parse(report.contract)},
            {"departures", report.departures},
            {"opset", report.opset},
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
  for (const JsonInput& notice : optional_list(json, "notices")) {
    if (!notice["of_settings"].boolean()) continue;
    report.notices.push_back(
        {notice["kind"].text(), notice["brief"].text(), notice["text"].text()});
  }
  if (json.has("opset")) report.opset = json["opset"].count();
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
