#include "golden/format/json_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <nlohmann/json.hpp>

#include "properties/table/json_limits.hpp"

namespace opconform {
namespace {

constexpr size_t kMaxKeys = 256;
constexpr std::string_view kBlanks = " \t\r\n";

struct Progress {
  std::string_view text;
  size_t last = 0;  // the byte that the parser read last
  size_t next = 0;
};

// Lets the builder see how far the parser has read. Any cursor is the end once all is read.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return at->text[at->next]; }
  Cursor& operator++() {
    const auto byte = static_cast<unsigned char>(**this);
    at->last = at->next++;
    // No string holds a control byte, so the blanks after one mean nothing. The parser would copy
    // them, eight bytes for each, into the message of a later error.
    if (byte < ' ') {
      at->next = std::min(at->text.find_first_not_of(kBlanks, at->next), at->text.size());
    }
    return *this;
  }
  bool operator==(const Cursor&) const { return at->next == at->text.size(); }

  Progress* at;
};

// The usual causes of a syntax error at this byte, in plainer words than the parser's.
std::string_view slip_at(std::string_view text, size_t offset) {
  if (text.find_first_not_of(kBlanks) == std::string_view::npos) return "the file is empty";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return "the file is UTF-16; save it as UTF-8";
  }
  const std::string_view rest = text.substr(offset);
  if (rest.starts_with("NaN") || rest.starts_with("Inf")) return R"(write "nan", "inf" or "-inf")";
  if (rest[0] == '/' || rest[0] == '#') return R"(it has no comments; put text in "note")";
  const std::string_view before = text.substr(0, offset);
  const bool follows_comma = before.substr(0, before.find_last_not_of(kBlanks) + 1).ends_with(',');
  return follows_comma && (rest[0] == ']' || rest[0] == '}') ? "remove the comma before this" : "";
}

// A message quotes only the start of what a file holds.
std::string abridged(std::string_view text, size_t limit = 60) {
  return std::string(text.substr(0, limit)) + (text.size() > limit ? "..." : "");
}

}  // namespace

class JsonTree::Builder final : public nlohmann::json::json_sax_t {
 public:
  explicit Builder(JsonTree& tree) : tree_(tree), progress_{tree.source_} {}

  void parse() {
    nlohmann::json::sax_parse(Cursor{&progress_}, Cursor{&progress_}, this);
    // The parser takes a zero byte for the end.
    if (tree_.source_[offset()] == 0) tree_.fail_at(offset(), "not valid JSON: a zero byte");
  }

  bool null() override { return add(JsonKind::kNull, "null"); }
  bool boolean(bool value) override { return add(JsonKind::kBool, value ? "true" : "false"); }
  // Only a number with a minus sign comes here.
  bool number_integer(int64_t value) override {
    return add(JsonKind::kNumber, value == 0 ? "-0" : std::to_string(value));
  }
  bool number_unsigned(uint64_t value) override {
    return add(JsonKind::kNumber, std::to_string(value));
  }
  bool number_float(double, const std::string& text) override {
    return add(JsonKind::kNumber, text);
  }
  bool string(std::string& text) override { return add(JsonKind::kString, text); }
  bool key(std::string& text) override { return add(JsonKind::kString, text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return open(JsonKind::kObject); }
  bool start_array(size_t) override { return open(JsonKind::kList); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);
    if (const size_t colon = reason.find(": "); colon != std::string_view::npos) {
      reason.remove_prefix(colon + 2);
    }
    const std::string_view slip = slip_at(tree_.source_, offset());
    tree_.fail_at(offset(), "not valid JSON: " + abridged(slip.empty() ? reason : slip, 200));
  }

 private:
  uint32_t offset() const { return progress_.last; }

  bool add(JsonKind kind, std::string_view text) {
    const auto index = static_cast<uint32_t>(tree_.entries_.size());
    tree_.texts_ += text;
    tree_.entries_.push_back(
        {kind, index + 1, offset(), static_cast<uint32_t>(tree_.texts_.size())});
    return true;
  }
  bool open(JsonKind kind) {
    open_.push_back(tree_.entries_.size());
    return add(kind, {});
  }
  bool close() {
    tree_.entries_[open_.back()].end = tree_.entries_.size();
    open_.pop_back();
    return true;
  }

  JsonTree& tree_;
  Progress progress_;
  std::vector<size_t> open_;
};

JsonTree::JsonTree(std::string_view text, std::string file_name)
    : source_(text), file_name_(std::move(file_name)) {
  require_within(
      {kMaxCaseFileBytes, kMaxJsonNesting, kMaxJsonValues, "give large tensors as base64"}, text,
      file_name_);
  Builder(*this).parse();
}

JsonValue JsonTree::root() const { return {*this, 0}; }

void JsonTree::fail_at(size_t offset, std::string_view message) const {
  fail_in_text(file_name_, source_, offset, message);
}

std::string_view JsonValue::text() const {
  const uint32_t begin = index_ == 0 ? 0 : tree_->entries_[index_ - 1].text_end;
  return std::string_view(tree_->texts_).substr(begin, entry().text_end - begin);
}

std::string JsonValue::string() const {
  if (kind() != JsonKind::kString) fail_expecting("a string");
  return std::string(text());
}

std::string JsonValue::name() const {
  std::string name = string();
  name.erase(name.find_last_not_of(" \t") + 1).erase(0, name.find_first_not_of(" \t"));
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return name;
}

std::vector<JsonValue> JsonValue::children() const {
  std::vector<JsonValue> children;
  for (uint32_t child = index_ + 1; child < entry().end; child = tree_->entries_[child].end) {
    children.emplace_back(*tree_, child);
  }
  return children;
}

std::vector<JsonValue> JsonValue::items() const {
  if (kind() != JsonKind::kList) fail_expecting("a list");
  return children();
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  if (kind() != JsonKind::kObject) fail_expecting("an object");
  const std::vector<JsonValue> parts = children();
  if (parts.size() > 2 * kMaxKeys) fail(fmt::format("past the limit of {} keys", kMaxKeys));
  std::vector<std::pair<std::string, JsonValue>> members;
  for (size_t i = 0; i < parts.size(); i += 2) members.emplace_back(parts[i].name(), parts[i + 1]);
  return members;
}

std::string JsonValue::path() const {
  std::string path;
  for (JsonValue outer = tree_->root(); outer.index_ != index_;) {
    const std::vector<JsonValue> parts = outer.children();
    const size_t i =
        std::ranges::upper_bound(parts, index_, {}, &JsonValue::index_) - parts.begin() - 1;
    path += outer.kind() == JsonKind::kList
                ? fmt::format("[{}]", i)
                : (path.empty() ? "" : ".") + abridged(parts[i - i % 2].text());
    outer = parts[i];
  }
  return path;
}

void JsonValue::fail(std::string_view message) const {
  tree_->fail_at(entry().offset, path() + (index_ == 0 ? "" : ": ") + abridged(message, 1000));
}

void JsonValue::fail_expecting(std::string_view what) const {
  std::string found = abridged(text());
  if (kind() == JsonKind::kString) found = json_string(found);
  if (kind() == JsonKind::kList) found = "a list";
  if (kind() == JsonKind::kObject) found = "an object";
  fail(fmt::format("expected {}, not {}", what, found));
}

JsonFields::JsonFields(JsonValue object, const std::vector<std::string_view>& keys)
    : object_(object), members_(object.members()) {
  for (auto member = members_.begin(); member != members_.end(); ++member) {
    const auto same_key = [&](const auto& other) { return other.first == member->first; };
    if (std::ranges::count(keys, member->first) == 0) {
      member->second.fail("unknown key; the keys here are " +
                          boost::join(std::vector<std::string>(keys.begin(), keys.end()), ", "));
    }
    if (std::any_of(members_.begin(), member, same_key)) member->second.fail("duplicate key");
  }
}

std::optional<JsonValue> JsonFields::find(std::string_view key) const {
  for (const auto& [name, value] : members_) {
    if (name == key && value.kind() != JsonKind::kNull) return value;
  }
  return std::nullopt;
}

JsonValue JsonFields::at(std::string_view key) const {
  const std::optional<JsonValue> value = find(key);
  if (!value) object_.fail(fmt::format("\"{}\" is missing", key));
  return *value;
}

std::optional<std::string_view> JsonFields::one_of(
    const std::vector<std::string_view>& keys) const {
  std::optional<std::string_view> found;
  for (const std::string_view key : keys) {
    if (!find(key)) continue;
    if (found) object_.fail(fmt::format(R"(give "{}" or "{}", not both)", *found, key));
    found = key;
  }
  return found;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace opconform
