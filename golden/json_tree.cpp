#include "golden/json_tree.hpp"

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <nlohmann/json.hpp>

#include "reference/errors.hpp"

namespace opconform {
namespace {

// Lets the builder see how far the parser has read.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return **position; }
  Cursor& operator++() {
    ++*position;
    return *this;
  }
  bool operator==(const Cursor& other) const { return *position == *other.position; }

  const char** position;
};

// A message quotes only the start of what a file holds.
std::string abridged(std::string_view text, size_t limit = 60) {
  return std::string(text.substr(0, limit)) + (text.size() > limit ? "..." : "");
}

}  // namespace

class JsonTree::Builder final : public nlohmann::json::json_sax_t {
 public:
  explicit Builder(JsonTree& tree) : tree_(tree), position_(tree.source_.data()) {}

  void parse() {
    const char* end = position_ + tree_.source_.size();
    nlohmann::json::sax_parse(Cursor{&position_}, Cursor{&end}, this);
    // The parser takes a zero byte for the end.
    if (position_ != end) tree_.fail_at(offset(), "not valid JSON: a zero byte");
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
    const std::string_view rest = tree_.source_.substr(offset());
    if (tree_.source_.starts_with("\xff\xfe") || tree_.source_.starts_with("\xfe\xff")) {
      tree_.fail_at(0, "the file is UTF-16; save it as UTF-8");
    }
    if (rest.starts_with("NaN") || rest.starts_with("Inf")) {
      tree_.fail_at(offset(), R"(JSON has no NaN or Infinity; write "nan", "inf" or "-inf")");
    }
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);
    if (const size_t colon = reason.find(": "); colon != std::string_view::npos) {
      reason.remove_prefix(colon + 2);
    }
    tree_.fail_at(offset(), "not valid JSON: " + abridged(reason, 200));
  }

 private:
  // Of the last byte read.
  uint32_t offset() const { return std::max<ptrdiff_t>(position_ - tree_.source_.data() - 1, 0); }

  bool add(JsonKind kind, std::string_view text) {
    const auto index = static_cast<uint32_t>(tree_.entries_.size());
    if (index == kMaxJsonValues) {
      tree_.fail_at(offset(), fmt::format("past the limit of {} JSON values; give large tensors "
                                          "as base64",
                                          kMaxJsonValues));
    }
    tree_.texts_ += text;
    tree_.entries_.push_back(
        {kind, index + 1, offset(), static_cast<uint32_t>(tree_.texts_.size())});
    return true;
  }
  bool open(JsonKind kind) {
    if (open_.size() == kMaxJsonNesting) {
      tree_.fail_at(offset(), fmt::format("nested past the limit of {} levels", kMaxJsonNesting));
    }
    open_.push_back(tree_.entries_.size());
    return add(kind, {});
  }
  bool close() {
    tree_.entries_[open_.back()].end = tree_.entries_.size();
    open_.pop_back();
    return true;
  }

  JsonTree& tree_;
  const char* position_;
  std::vector<size_t> open_;
};

JsonTree::JsonTree(std::string_view text, std::string file_name)
    : source_(text), file_name_(std::move(file_name)) {
  if (text.size() > kMaxCaseFileBytes) {
    throw UserError(fmt::format("{} is past the limit of {} bytes", file_name_, kMaxCaseFileBytes));
  }
  Builder(*this).parse();
}

JsonValue JsonTree::root() const { return {*this, 0}; }

void JsonTree::fail_at(size_t offset, std::string_view message) const {
  const std::string_view before = source_.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  throw UserError(fmt::format("{}: line {}, column {}: {}", file_name_,
                              std::ranges::count(before, '\n') + 1, offset - line_start + 1,
                              message));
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
