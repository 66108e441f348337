#include "harness/report/formats/json_file.hpp"

#include <limits>

#include "golden/files.hpp"
#include "properties/table/json_limits.hpp"

namespace opconform {
namespace {

constexpr JsonLimits kLimits{.bytes = 32 << 20, .nesting = 16, .values = 4'000'000};

}  // namespace

std::string json_text(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

JsonInput::Tree JsonInput::read(const std::string& path) {
  const std::string text = read_file(path, kLimits.bytes);
  require_within(kLimits, text, path);
  Tree tree;
  try {
    tree = Tree::parse(text);
  } catch (const Tree::exception& error) {
    const std::string_view message = error.what();
    throw UserError(fmt::format("{}: {:.300}", path, message.substr(message.find(' ') + 1)));
  }
  const JsonInput format = JsonInput(tree, path + ": ")["format"];
  if (format.natural() != 1) format.fail("this version of opconform reads format 1");
  return tree;
}

JsonInput JsonInput::operator[](const std::string& key) const {
  if (!has(key)) fail(fmt::format("expected an object with \"{}\"", key));
  return {value_.at(key), place_ + "/" + key};
}

std::vector<JsonInput> JsonInput::elements() const {
  if (!value_.is_array()) fail("expected a list");
  std::vector<JsonInput> result;
  for (const Tree& element : value_) {
    result.emplace_back(element, fmt::format("{}/{}", place_, result.size()));
  }
  return result;
}

std::vector<std::pair<std::string, JsonInput>> JsonInput::members() const {
  if (!value_.is_object()) fail("expected an object");
  std::vector<std::pair<std::string, JsonInput>> result;
  for (const auto& [key, member] : value_.get_ref<const Tree::object_t&>()) {
    result.emplace_back(key, JsonInput(member, place_ + "/" + key));
  }
  return result;
}

std::string JsonInput::text() const {
  if (!value_.is_string()) fail("expected a string");
  return value_.get<std::string>();
}

std::vector<std::string> JsonInput::texts() const {
  std::vector<std::string> result;
  for (const JsonInput& element : elements()) result.push_back(element.text());
  return result;
}

bool JsonInput::boolean() const {
  if (!value_.is_boolean()) fail("expected true or false");
  return value_.get<bool>();
}

double JsonInput::number() const {
  if (value_.is_null()) return std::numeric_limits<double>::infinity();
  if (!value_.is_number()) fail("expected a number");
  return value_.get<double>();
}

uint64_t JsonInput::natural(uint64_t limit) const {
  if (!value_.is_number_unsigned() || value_.get<uint64_t>() > limit) {
    fail(fmt::format("expected a whole number from 0 to {}", limit));
  }
  return value_.get<uint64_t>();
}

void JsonInput::fail(std::string_view why) const {
  throw UserError(fmt::format("{}{}{}", place_, place_.ends_with(": ") ? "" : ": ", why));
}

}  // namespace opconform
