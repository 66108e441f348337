// JSON as a case file needs it. Numbers keep their digits, so that they round once; each value
// knows its place, for messages; and a value costs a few bytes, so that limits bound the memory.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opconform {

constexpr size_t kMaxCaseFileBytes = size_t{1} << 28;
constexpr size_t kMaxJsonValues = size_t{1} << 23;
constexpr size_t kMaxJsonNesting = 32;

enum class JsonKind : uint8_t { kNull, kBool, kNumber, kString, kList, kObject };

class JsonValue;

class JsonTree {
 public:
  // Throws UserError. The text must outlive the tree.
  JsonTree(std::string_view text, std::string file_name);
  JsonValue root() const;

 private:
  friend class JsonValue;
  class Builder;

  // In document order. An object's children are its keys and values by turns.
  struct Entry {
    JsonKind kind;
    uint32_t end;       // the first entry after this one's children
    uint32_t offset;    // in the file
    uint32_t text_end;  // in texts_, where it follows the previous entry's
  };

  [[noreturn]] void fail_at(size_t offset, std::string_view message) const;

  std::string_view source_;
  std::string file_name_;
  std::deque<Entry> entries_;
  std::string texts_;
};

// Every method that meets a value of the wrong kind fails.
class JsonValue {
 public:
  JsonValue(const JsonTree& tree, uint32_t index) : tree_(&tree), index_(index) {}

  JsonKind kind() const { return entry().kind; }
  // A scalar as written, without a string's quotes and escapes.
  std::string_view text() const;
  std::string string() const;
  // A string in lower case, without spaces around it.
  std::string name() const;
  std::vector<JsonValue> items() const;
  // By name(), in the order of the file.
  std::vector<std::pair<std::string, JsonValue>> members() const;

  // Throws UserError with the file, the line and the path to this value.
  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  const JsonTree::Entry& entry() const { return tree_->entries_[index_]; }
  std::vector<JsonValue> children() const;
  std::string path() const;

  const JsonTree* tree_;
  uint32_t index_;
};

// An object whose keys are among those given, each at most once. A null counts as absent.
class JsonFields {
 public:
  JsonFields(JsonValue object, const std::vector<std::string_view>& keys);

  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue at(std::string_view key) const;
  // The one of these keys that is present, if any. Fails if several are.
  std::optional<std::string_view> one_of(const std::vector<std::string_view>& keys) const;

 private:
  JsonValue object_;
  std::vector<std::pair<std::string, JsonValue>> members_;
};

// The text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace opconform
