// JSON files that opconform writes and reads back: reports and manifests.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "reference/errors.hpp"

namespace opconform {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);

// A value in a file that was read, which knows its place there. Everything throws UserError,
// naming that place.
class JsonInput {
 public:
  // Keeps an object's keys sorted, so that a great many of them are found quickly.
  using Tree = nlohmann::json;

  // An object with "format": 1, within the limits of size and nesting.
  static Tree read(const std::string& path);

  JsonInput(const Tree& value, std::string place) : value_(value), place_(std::move(place)) {}

  bool has(const std::string& key) const { return value_.contains(key); }
  JsonInput operator[](const std::string& key) const;
  std::vector<JsonInput> elements() const;
  std::vector<std::pair<std::string, JsonInput>> members() const;

  std::string text() const;
  std::vector<std::string> texts() const;
  bool boolean() const;
  // null stands for infinity, which JSON cannot write.
  double number() const;
  uint64_t natural(uint64_t limit = UINT64_MAX) const;
  int count() const { return static_cast<int>(natural(INT32_MAX)); }
  std::string dump() const { return value_.dump(); }

  // `parse(text())`, with this place added to its UserError.
  template <class Parser>
  auto parsed(Parser parse) const {
    const std::string value = text();
    try {
      return parse(value);
    } catch (const UserError& error) {
      fail(error.what());
    }
  }
  [[noreturn]] void fail(std::string_view why) const;

 private:
  const Tree& value_;
  std::string place_;
};

// An entry of a report's `checks`.
struct CheckRecord;
Json json_of(const CheckRecord& check);
CheckRecord read_check(const JsonInput& json);

}  // namespace opconform
