#include "harness/request/settings.hpp"

#include <wordexp.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <random>
#include <sstream>

#include "harness/request/user_files.hpp"
#include "harness/run/plan.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr std::array kEffortNames{"quick", "standard", "deep"};
constexpr int kMaxCount = 1'000'000;
constexpr double kMaxSeconds = 1e6;

template <class Number>
std::optional<Number> number_from(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

uint64_t seed_from(const std::string& text) {
  if (lower_case(text) == "random") return std::random_device()();
  if (const auto seed = number_from<uint64_t>(text)) return *seed;
  throw UserError(fmt::format("'{}' is neither a whole number below 2^64 nor 'random'", text));
}

double seconds_from(const std::string& text) {
  const double seconds = number_from<double>(text).value_or(0);
  if (seconds > 0 && seconds <= kMaxSeconds) return seconds;
  throw UserError(
      fmt::format("'{}' is not a number of seconds above 0 and at most {}", text, kMaxSeconds));
}

// As a shell would split it, with its quotes, ~ and variables. It runs nothing.
std::vector<std::string> words_of(const std::string& command) {
  wordexp_t split{};
  if (wordexp(command.c_str(), &split, WRDE_NOCMD | WRDE_UNDEF) != 0) {
    throw UserError(fmt::format(
        "'{}' is not a simple command: it has an open quote, a variable that is not set, or one of "
        "| & ; < > ( ) {{ }} ` outside quotes. Put more than a command's words into a script",
        command));
  }
  const std::vector<std::string> words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  if (words.empty() || words.front().empty()) throw UserError("the command is empty");
  return words;
}

int opset_from(const std::string& text) {
  const int opset = number_from<int>(text).value_or(0);
  if (opset >= 1 && opset <= kLatestOpSet) return opset;
  throw UserError(
      fmt::format("'{}' is no op set; this opconform has sets 1 to {}", text, kLatestOpSet));
}

}  // namespace

void Settings::set(const std::string& key, const std::string& value) {
  const std::string text = trimmed(value);
  if (text.empty()) throw UserError("the value is empty");
  if (key == "backend") backend = is_path(text) ? text : lower_case(text);
  if (key == "python") python = text;
  if (key == "launcher") launcher = words_of(text);
  if (key == "worker") worker = text;
  if (key == "profile") profile = &Profile::named(text);
  if (key == "effort") effort = effort_named(text);
  if (key == "seed") {
    seed = seed_from(text);
    seed_is_random = lower_case(text) == "random";
  }
  if (key == "timeout") timeout = seconds_from(text);
  if (key == "max_shapes") max_shapes = count_from(text, 1);
  if (key == "opset") opset = opset_from(text);
  if (key == "model") model = text;
  if (key == "define") define_ops_in(definitions.emplace_back(text));
  if (key == "dims") {
    for (const std::string& binding : split_list(text)) {
      const size_t equals = binding.rfind('=');
      if (equals == std::string::npos) {
        throw UserError(fmt::format("expected NAME=N, not '{}'", binding));
      }
      dims[trimmed(binding.substr(0, equals))] = count_from(binding.substr(equals + 1), 0);
    }
  }
  if (key == "contract") {
    for (const std::string& rule : split_list(text)) {
      require_op_glob(contract.emplace_back(Declaration::Rule::parse(rule)).ops);
    }
  }
  if (key == "ops") {
    for (const std::string& glob : split_list(text)) require_op_glob(ops.emplace_back(glob));
  }
  if (key == "dtypes") {
    for (const std::string& name : split_list(text)) dtypes.push_back(dtype_named(name));
  }
}

const std::vector<std::string>& setting_keys() {
  static const std::vector<std::string> keys{
      "backend", "python", "profile",  "effort",   "seed",   "timeout", "max_shapes", "ops",
      "dtypes",  "opset",  "contract", "launcher", "worker", "model",   "dims",       "define"};
  return keys;
}

std::string name_of(Effort effort) { return kEffortNames[static_cast<size_t>(effort)]; }

Effort effort_named(const std::string& name) {
  const auto* found = std::ranges::find(kEffortNames, lower_case(name));
  if (found != kEffortNames.end()) return static_cast<Effort>(found - kEffortNames.begin());
  throw UserError(fmt::format("unknown effort '{}'; the efforts are quick, standard, deep", name));
}

int count_from(const std::string& text, int least) {
  const int count = number_from<int>(trimmed(text)).value_or(least - 1);
  if (count >= least && count <= kMaxCount) return count;
  throw UserError(fmt::format("'{}' is not a whole number from {} to {}", text, least, kMaxCount));
}

std::vector<std::string> split_list(const std::string& text) {
  std::vector<std::string> items;
  std::istringstream stream(text);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(trimmed(item));
  std::erase(items, "");
  if (items.empty()) throw UserError("the list is empty");
  return items;
}

bool is_path(const std::string& backend) {
  return backend.find_first_of("/.") != std::string::npos;
}

}  // namespace opconform
