#include "properties/large/recipe.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>

#include "reference/errors.hpp"

namespace opconform::large {
namespace {

uint64_t number_from(const std::string& text) {
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, number);
  if (read.ec == std::errc() && read.ptr == end) return number;
  throw UserError(fmt::format("'{}' is not a whole number from 0 to 2^64 - 1", text));
}

const Scheme& scheme_named(const std::string& op, const std::string& name) {
  std::vector<std::string> names;
  for (const Scheme& scheme : schemes()) {
    if (scheme.op != op) continue;
    if (scheme.name == name) return scheme;
    names.push_back(scheme.name);
  }
  if (names.empty()) throw UserError(op + " has no large cases");
  throw UserError(
      fmt::format("{} has no scheme '{}'; it has {}", op, name, boost::join(names, ", ")));
}

}  // namespace

Recipe Recipe::parse(const std::string& op, const std::string& text) {
  std::vector<std::string> words;
  boost::split(words, boost::trim_copy(boost::to_lower_copy(text)), boost::is_any_of(" \t\r\n="),
               boost::token_compress_on);
  if (words.size() != 6 || words[2] != "parts" || words[4] != "seed") {
    throw UserError("a recipe is 'SCHEME TYPE parts=N seed=N'");
  }
  const Scheme& scheme = scheme_named(op, words[0]);
  const DType dtype = dtype_named(words[1]);
  if (!scheme.takes(dtype)) {
    throw UserError(fmt::format("the scheme '{}' of {} takes no {}", words[0], op, words[1]));
  }
  const uint64_t parts = number_from(words[3]);
  if (parts < kLeastParts || parts > kMostParts) {
    throw UserError(fmt::format("parts must be from {} to {}", kLeastParts, kMostParts));
  }
  return {&scheme, dtype, static_cast<int64_t>(parts), number_from(words[5])};
}

Model Recipe::model() const {
  Stream stream(seed);
  return scheme->model(dtype, stream);
}

Call Recipe::call() const {
  Call call{scheme->op};
  Model made = model();
  for (size_t i = 0; const Parameter& parameter : op_named(call.op).parameters) {
    call.args.push_back({parameter.name, std::move(made.arguments.at(i++))});
  }
  call.recipe = fmt::format("{} {} parts={} seed={}", scheme->name, name_of(dtype), parts, seed);
  return call;
}

}  // namespace opconform::large
