#include "golden/format/case_file.hpp"

#include <strings.h>

#include <algorithm>
#include <boost/algorithm/string/join.hpp>

#include "golden/files.hpp"
#include "golden/format/expansion.hpp"
#include "golden/format/numbers.hpp"
#include "golden/format/tensor_json.hpp"
#include "properties/large/recipe.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr int64_t kFormat = 1;
constexpr size_t kMaxCalls = size_t{1} << 16;

// The key that holds a reply, in the order of Reply::Status.
const std::vector<std::string_view> kReplyKeys{"outputs",    "refused", "unsupported",
                                               "misbehaved", "crashed", "timed_out"};

// It comes before the other keys are looked at, since a later format may have others.
void check_format(JsonValue root) {
  for (const auto& [key, value] : root.members()) {
    if (key != "format") continue;
    const int64_t format = read_integer(value, 1, INT32_MAX);
    if (format == kFormat) return;
    value.fail(fmt::format("format {} needs a newer opconform; this one reads format {}", format,
                           kFormat));
  }
  root.fail(fmt::format(R"("format": {} is missing)", kFormat));
}

std::vector<JsonValue> items_of(const std::optional<JsonValue>& list) {
  return list ? list->items() : std::vector<JsonValue>{};
}

template <class Entry>
const Entry& read_named(JsonValue value, const Entry& (*named)(std::string_view)) {
  const std::string name = value.name();
  try {
    return named(name);
  } catch (const UserError& error) {
    value.fail(error.what());
  }
}

JsonFields argument_fields(const Op& op, JsonValue args) {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : op.parameters) names.emplace_back(parameter.name);
  return {args, names};
}

Value read_value(JsonValue value, const Parameter& parameter) {
  using enum Parameter::Kind;
  switch (parameter.kind) {
    case kInt:
      return read_integer(value);
    case kUnsigned:
      return read_unsigned(value);
    case kFloat:
      return read_real(value, DType::kFloat64);
    case kBool:
      return read_bool(value);
    case kString:
      return value.name();
    case kList:
      return read_int_list(value);
    default:
      return read_tensor(value);
  }
}

// One item of "calls" or "prelude", with its keys checked and no tensor read yet.
class CallEntry {
 public:
  CallEntry(JsonValue value, const std::vector<std::string_view>& keys)
      : place_(value),
        fields_(value, keys),
        op_(&read_named(fields_.at("op"), op_named)),
        args_(argument_fields(*op_, fields_.at("args"))) {}

  JsonValue place() const { return place_; }

  std::vector<JsonValue> tensors() const {
    std::vector<JsonValue> tensors = items_of(fields_.find("outputs"));
    for (const JsonValue tensor : items_of(fields_.find("expected"))) tensors.push_back(tensor);
    for (const Parameter& parameter : op_->parameters) {
      const std::optional<JsonValue> value = args_.find(parameter.name);
      if (value && parameter.is_tensor()) tensors.push_back(*value);
    }
    return tensors;
  }

  Call call() const {
    Call call{op_->name};
    for (const Parameter& parameter : op_->parameters) {
      Value& value = call.args.emplace_back(Argument{parameter.name}).value;
      if (parameter.optional && !args_.find(parameter.name)) continue;
      value = read_value(args_.at(parameter.name), parameter);
    }
    for (const JsonValue twin : items_of(fields_.find("twins"))) {
      const auto found = std::ranges::find(call.args, twin.name(), &Argument::name);
      call.twins.push_back(twin.name());
      if (found == call.args.end() || !std::holds_alternative<Tensor>(found->value) ||
          found->value != call.at(call.twins[0])) {
        twin.fail("twins must name tensors of the call that are equal");
      }
    }
    return call;
  }

  std::optional<Reply> reply() const {
    const std::optional<std::string_view> key = fields_.one_of(kReplyKeys);
    if (!key) return std::nullopt;
    const auto status = std::ranges::find(kReplyKeys, *key) - kReplyKeys.begin();
    Reply reply{static_cast<Reply::Status>(status), results("outputs")};
    if (reply.status != Reply::Status::kAnswered) reply.message = fields_.at(*key).string();
    if (const std::optional<JsonValue> log = fields_.find("log")) reply.log = log->string();
    return reply;
  }

  std::vector<Tensor> results(std::string_view key) const {
    std::vector<Tensor> results;
    for (const JsonValue value : items_of(fields_.find(key))) {
      results.push_back(read_tensor(value));
      if (results.back().layout()) value.fail("a result has no strides or offset");
    }
    return results;
  }

 private:
  JsonValue place_;
  JsonFields fields_;
  const Op* op_;
  JsonFields args_;
};

std::vector<CallEntry> call_entries(const std::optional<JsonValue>& list,
                                    const std::vector<std::string_view>& keys) {
  const std::vector<JsonValue> items = items_of(list);
  if (items.size() > kMaxCalls) list->fail(fmt::format("past the limit of {} calls", kMaxCalls));
  std::vector<CallEntry> entries;
  for (const JsonValue item : items) entries.emplace_back(item, keys);
  return entries;
}

void require_room(const MemoryBudget& budget, JsonValue place) {
  if (!budget.is_exceeded()) return;
  place.fail(fmt::format(
      "up to here the file's tensors, their results and the judge's work would take {:.4g} GiB of "
      "memory, past the limit of {} GiB ({} elements in all); make the case smaller, or split it",
      budget.bytes() / 0x1p30, MemoryBudget::kLimitBytes / 0x1p30, kMaxElements));
}

// All are counted before the first is made.
void count_tensors(const std::vector<CallEntry>& entries, MemoryBudget& budget) {
  for (const CallEntry& entry : entries) {
    for (const JsonValue tensor : entry.tensors()) {
      budget.add_stored(elements_needed(tensor));
      require_room(budget, tensor);
    }
  }
}

// A large case is one call, with a recipe in place of its arguments and no results.
bool read_large_call(const JsonFields& fields, CaseFile& file) {
  const std::vector<JsonValue> calls = fields.at("calls").items();
  if (calls.empty() || calls[0].kind() != JsonKind::kObject) return false;
  const auto is_recipe = [](const auto& member) { return member.first == "recipe"; };
  if (std::ranges::none_of(calls[0].members(), is_recipe)) return false;
  const JsonFields call(calls[0], {"op", "recipe"});
  const JsonValue recipe = call.at("recipe");
  if (calls.size() > 1 || fields.find("prelude") || !file.test.law.empty()) {
    recipe.fail("a case with a recipe has one call, and no prelude or law");
  }
  const Op& op = read_named(call.at("op"), op_named);
  const std::string text = recipe.string();
  try {
    file.test.calls = {large::Recipe::parse(op.name, text).call()};
  } catch (const UserError& error) {
    recipe.fail(error.what());
  }
  return true;
}

void read_calls(const JsonFields& fields, CaseFile& file) {
  if (read_large_call(fields, file)) return;
  std::vector<std::string_view> keys{"op", "args", "twins", "expected", "log"};
  keys.insert(keys.end(), kReplyKeys.begin(), kReplyKeys.end());
  const std::vector<CallEntry> prelude =
      call_entries(fields.find("prelude"), {"op", "args", "twins"});
  const std::vector<CallEntry> calls = call_entries(fields.at("calls"), keys);
  if (calls.empty()) fields.at("calls").fail("a case needs at least one call");
  MemoryBudget budget;
  count_tensors(prelude, budget);
  count_tensors(calls, budget);

  for (const CallEntry& entry : prelude) {
    budget.add_unjudged(file.test.prelude.emplace_back(entry.call()));
    require_room(budget, entry.place());
  }
  for (const CallEntry& entry : calls) {
    budget.add_judged(file.test.calls.emplace_back(entry.call()));
    require_room(budget, entry.place());
    file.replies.push_back(entry.reply());
    file.expected.push_back(entry.results("expected"));
  }
  if (std::ranges::none_of(file.replies, &std::optional<Reply>::has_value)) file.replies.clear();
  if (std::ranges::all_of(file.expected, &std::vector<Tensor>::empty)) file.expected.clear();
}

std::string indentation(size_t depth) { return std::string(2 * depth, ' '); }

// An item to a line, between the two brackets.
std::string block(std::string_view brackets, const std::vector<std::string>& items, size_t depth) {
  if (items.empty()) return std::string(brackets);
  const std::string line = "\n" + indentation(depth + 1);
  return brackets[0] + line + boost::join(items, "," + line) + "\n" + indentation(depth) +
         brackets[1];
}

std::string member(std::string_view key, const std::string& value) {
  return json_string(key) + ": " + value;
}

// The depths of a call, of its keys, and of its arguments and results.
constexpr size_t kCallDepth = 2;
constexpr size_t kKeyDepth = 3;
constexpr size_t kValueDepth = 4;

struct ValueJson {
  std::string operator()(None) const { return "null"; }
  std::string operator()(const Tensor& tensor) const {
    return tensor_json(tensor, indentation(kValueDepth));
  }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(uint64_t value) const { return std::to_string(value); }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(const std::string& text) const { return json_string(text); }
  std::string operator()(const IntList& list) const { return to_string(list); }
  // Never bare digits, so that a reader without the op's signature still sees a float.
  std::string operator()(double value) const {
    const std::string text = real_json(DType::kFloat64, value);
    return text.find_first_of(".e\"") == std::string::npos ? text + ".0" : text;
  }
};

std::string results_json(const std::vector<Tensor>& results) {
  std::vector<std::string> items;
  for (const Tensor& tensor : results) items.push_back(ValueJson{}(tensor));
  return block("[]", items, kKeyDepth);
}

std::vector<std::string> call_members(const Call& call) {
  std::vector<std::string> args;
  for (const Argument& argument : call.args) {
    args.push_back(member(argument.name, std::visit(ValueJson{}, argument.value)));
  }
  std::vector<std::string> members{member("op", json_string(call.op)),
                                   member("args", block("{}", args, kKeyDepth))};
  std::vector<std::string> twins;
  for (size_t position = 0; position < call.args.size(); ++position) {
    const std::optional<size_t> first = call.twin_of(position);
    if (!first) continue;
    if (twins.empty()) twins.push_back(json_string(call.args[*first].name));
    twins.push_back(json_string(call.args[position].name));
  }
  if (!twins.empty()) members.push_back(member("twins", "[" + boost::join(twins, ", ") + "]"));
  return members;
}

std::string judged_call_json(const CaseFile& file, size_t i) {
  if (const Call& call = file.test.calls[i]; !call.recipe.empty()) {
    return block("{}",
                 {member("op", json_string(call.op)), member("recipe", json_string(call.recipe))},
                 kCallDepth);
  }
  std::vector<std::string> members = call_members(file.test.calls[i]);
  if (i < file.expected.size() && !file.expected[i].empty()) {
    members.push_back(member("expected", results_json(file.expected[i])));
  }
  if (i < file.replies.size() && file.replies[i]) {
    const Reply& reply = *file.replies[i];
    const bool answered = reply.status == Reply::Status::kAnswered;
    members.push_back(member(kReplyKeys[static_cast<size_t>(reply.status)],
                             answered ? results_json(reply.outputs) : json_string(reply.message)));
    if (!reply.log.empty()) members.push_back(member("log", json_string(reply.log)));
  }
  return block("{}", members, kCallDepth);
}

}  // namespace

CaseFile parse_case_file(std::string_view text, const std::string& file_name) {
  const JsonTree tree(text, file_name);
  check_format(tree.root());
  const JsonFields fields(tree.root(),
                          {"format", "check", "note", "source", "law", "prelude", "calls"});
  CaseFile file;
  if (const auto check = fields.find("check")) file.check = check->name();
  if (const auto note = fields.find("note")) file.note = note->string();
  if (const auto source = fields.find("source")) file.source = source->string();
  if (const auto law = fields.find("law"); law && !law->name().empty()) {
    file.test.law = read_named(*law, law_named).name;
  }
  read_calls(fields, file);
  return file;
}

CaseFile read_case_file(const std::filesystem::path& path) {
  return parse_case_file(read_file(path, kMaxCaseFileBytes), path.string());
}

std::string to_json(const CaseFile& file) {
  std::vector<std::string> members{member("format", std::to_string(kFormat))};
  const auto add_text = [&](std::string_view key, const std::string& text) {
    if (!text.empty()) members.push_back(member(key, json_string(text)));
  };
  add_text("check", file.check);
  add_text("note", file.note);
  add_text("source", file.source);
  add_text("law", file.test.law);

  std::vector<std::string> prelude;
  for (const Call& call : file.test.prelude) {
    prelude.push_back(block("{}", call_members(call), kCallDepth));
  }
  if (!prelude.empty()) members.push_back(member("prelude", block("[]", prelude, 1)));
  std::vector<std::string> calls;
  for (size_t i = 0; i < file.test.calls.size(); ++i) calls.push_back(judged_call_json(file, i));
  members.push_back(member("calls", block("[]", calls, 1)));
  return block("{}", members, 0) + "\n";
}

std::vector<std::filesystem::path> case_files_in(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> paths;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
      const std::filesystem::path& path = entry.path();
      // Editors and archivers leave hidden twins of a file beside it.
      if (entry.is_directory() || path.filename().string().starts_with('.')) continue;
      if (strcasecmp(path.extension().c_str(), ".json") == 0) paths.push_back(path);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw UserError(
        fmt::format("cannot list the folder {}: {}", directory.string(), error.code().message()));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace opconform
