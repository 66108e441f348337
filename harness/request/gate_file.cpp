#include "harness/request/gate_file.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <sstream>

#include "golden/files.hpp"
#include "harness/report/waivers.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr uint64_t kMaxGateBytes = 256 << 10;
// toml++ limits the nesting of brackets, but follows a.b.c keys until the stack runs out.
constexpr int kMaxDotsInLine = 100;
constexpr size_t kMaxListed = 32;

int line_of(const toml::node& node) { return static_cast<int>(node.source().begin.line); }

class GateReader {
 public:
  explicit GateReader(std::string path) : gate_{std::move(path)} {}

  GateFile read(const std::string& text) {
    toml::table root = parse(text);
    lift_settings(root);
    gate_.is_blank = root.empty();
    std::vector<std::string> keys = setting_keys();
    keys.insert(keys.end(), {"options", "waiver"});
    auto settings = members(root, keys, "a gate file");
    // Other keys may name the ops that it defines.
    if (const auto first = settings.extract("define")) read_setting("define", *first.mapped());
    for (const auto& [key, node] : settings) {
      if (key == "options") {
        read_options(*node);
      } else if (key == "dims" && node->is_table()) {
        for (const auto& [name, extent] : *node->as_table()) {
          set("dims", std::string(name.str()) + "=" + text_of(extent, key), extent);
        }
      } else if (key == "contract") {
        read_contract(*node);
      } else if (key == "waiver") {
        for (const toml::node* entry : elements(*node)) read_waiver(*entry);
      } else {
        read_setting(key, *node);
      }
    }
    resolve_paths();
    return gate_;
  }

 private:
  [[noreturn]] void fail(int line, std::string_view why) const {
    throw UserError(fmt::format("{}:{}: {}", gate_.path, line, why));
  }

  toml::table parse(const std::string& text) const {
    std::istringstream lines(text);
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      if (std::ranges::count(line, '.') <= kMaxDotsInLine) continue;
      fail(number, fmt::format("past the limit of {} dots in a line", kMaxDotsInLine));
    }
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      fail(static_cast<int>(error.source().begin.line), error.description());
    }
  }

  // The file that `init` writes ends in [contract], which is where an appended `effort = ...`
  // lands. No contract key has a setting's name, but for the tables `ops` and `dtypes`.
  void lift_settings(toml::table& root) const {
    toml::table* contract = root["contract"].as_table();
    if (contract == nullptr) return;
    for (const std::string& key : setting_keys()) {
      toml::node* node = contract->get(key);
      if (node == nullptr || node->is_table()) continue;
      if (root.contains(key)) fail(line_of(*node), key + " is given twice");
      root.insert(key, std::move(*node));
      contract->erase(key);
    }
  }

  // By their keys in lower case.
  std::map<std::string, const toml::node*> members(const toml::node& table,
                                                   const std::vector<std::string>& keys,
                                                   std::string_view what) const {
    if (!table.is_table()) fail(line_of(table), fmt::format("{} must be a table", what));
    std::map<std::string, const toml::node*> result;
    for (const auto& [typed, node] : *table.as_table()) {
      std::string key = lower_case(trimmed(typed.str()));
      std::ranges::replace(key, '-', '_');
      if (std::ranges::count(keys, key) == 0) {
        fail(line_of(node), fmt::format("unknown key '{}'; the keys of {} are {}", typed.str(),
                                        what, listed(keys)));
      }
      if (!result.emplace(key, &node).second) fail(line_of(node), key + " is given twice");
    }
    return result;
  }

  // A lone value counts as a list of one.
  static std::vector<const toml::node*> elements(const toml::node& node) {
    if (!node.is_array()) return {&node};
    std::vector<const toml::node*> result;
    for (const toml::node& element : *node.as_array()) result.push_back(&element);
    return result;
  }

  std::string text_of(const toml::node& node, std::string_view key) const {
    if (const auto* text = node.as_string()) return trimmed(text->get());
    if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
    if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
    if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
    fail(line_of(node), fmt::format("{} must be a string or a number", key));
  }

  void read_setting(const std::string& key, const toml::node& node) {
    const bool is_list = key == "ops" || key == "dtypes" || key == "dims" || key == "define";
    const auto values = is_list ? elements(node) : std::vector{&node};
    if (values.empty()) fail(line_of(node), key + " is empty; leave it out to require all");
    for (const toml::node* value : values) {
      const std::string text = text_of(*value, key);
      const bool is_file = (key == "model" || key == "define") && !text.empty();
      set(key, is_file ? in_folder(text) : text, *value);
    }
  }

  void set(const std::string& key, const std::string& text, const toml::node& node) {
    try {
      gate_.settings.set(key, text);
    } catch (const UserError& error) {
      fail(line_of(node), fmt::format("{}: {}", key, error.what()));
    }
  }

  void read_options(const toml::node& table) {
    if (!table.is_table()) fail(line_of(table), "options must be a table of keys and values");
    for (const auto& [key, node] : *table.as_table()) {
      gate_.settings.options[trimmed(key.str())] = text_of(node, "each key below [options]");
    }
  }

  // In the order of the file, which toml++ does not keep, with the keys for all ops first.
  void read_contract(const toml::node& table) {
    if (!table.is_table()) fail(line_of(table), "contract must be a table of keys and values");
    std::map<std::pair<bool, toml::source_position>, std::string> rules;
    const std::function<void(const toml::table&, const std::string&)> collect =
        [&](const auto& keys, const auto& scope) {
          for (const auto& [key, node] : keys) {
            const std::string path = scope + std::string(key.str());
            if (node.is_table()) {
              collect(*node.as_table(), path + ".");
            } else {
              rules[{!scope.empty(), node.source().begin}] = path + "=" + text_of(node, path);
            }
          }
        };
    collect(*table.as_table(), "");
    for (const auto& [place, rule] : rules) {
      try {
        gate_.settings.set("contract", rule);
      } catch (const UserError& error) {
        fail(static_cast<int>(place.second.line),
             fmt::format("below [contract]: {}", error.what()));
      }
    }
  }

  std::string date_of(const toml::node& node) const {
    toml::date date{};
    if (const auto* bare = node.as_date()) {
      date = bare->get();
    } else if (const auto* quoted = node.as_string()) {
      try {
        date = toml::parse("date = " + quoted->get())["date"].value_or(date);
      } catch (const toml::parse_error&) {
        date = {};
      }
    }
    if (date.month == 0) fail(line_of(node), "expires must be a date, such as 2030-01-31");
    return fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  }

  // Nothing, for a key that is not there.
  template <class Parser>
  auto parsed_list(const toml::node* node, const char* key, Parser parse) const {
    std::vector<decltype(parse(""))> items;
    if (node == nullptr) return items;
    if (elements(*node).empty())
      fail(line_of(*node), fmt::format("{} is empty; leave it out", key));
    for (const toml::node* element : elements(*node)) {
      const std::string text = text_of(*element, key);
      try {
        for (const std::string& item : split_list(text)) items.push_back(parse(item));
      } catch (const UserError& error) {
        fail(line_of(*element), fmt::format("{}: {}", key, error.what()));
      }
      if (items.size() > kMaxListed) {
        fail(line_of(*element), fmt::format("{}: past the limit of {} items", key, kMaxListed));
      }
    }
    return items;
  }

  std::string in_folder(const std::string& path) const {
    return std::filesystem::path(gate_.path).parent_path() / path;
  }

  void read_waiver(const toml::node& entry) {
    auto keys =
        members(entry, {"checks", "reason", "status", "when", "under", "case", "link", "expires"},
                "a [[waiver]]");
    Waiver waiver{.entry_line = line_of(entry)};
    waiver.excuse = {parsed_list(keys["status"], "status", waivable_outcome),
                     parsed_list(keys["when"], "when", Condition::parse),
                     parsed_list(keys["under"], "under", Declaration::Rule::parse)};
    if (const toml::node* witness = keys["case"]) {
      waiver.witness = in_folder(text_of(*witness, "case"));
      if (!std::filesystem::is_regular_file(waiver.witness)) {
        fail(line_of(*witness), "case: there is no file " + waiver.witness);
      }
    }
    if (const toml::node* reason = keys["reason"]) waiver.reason = text_of(*reason, "reason");
    if (const toml::node* link = keys["link"]) waiver.link = text_of(*link, "link");
    if (const toml::node* expires = keys["expires"]) waiver.expires = date_of(*expires);
    if (waiver.reason.empty()) fail(waiver.entry_line, "the waiver needs a reason");
    if (keys["checks"] == nullptr || elements(*keys["checks"]).empty()) {
      fail(waiver.entry_line, "the waiver needs checks, such as [\"op/float16/*\"]");
    }
    for (const toml::node* glob : elements(*keys["checks"])) {
      waiver.checks = text_of(*glob, "a check's name");
      waiver.line = line_of(*glob);
      if (gate_.waivers.size() == kMaxWaivers) {
        fail(waiver.line, fmt::format("past the limit of {} waived names", kMaxWaivers));
      }
      gate_.waivers.push_back(waiver);
    }
  }

  void resolve_paths() {
    std::optional<std::string>& backend = gate_.settings.backend;
    if (backend && is_path(*backend)) backend = in_folder(*backend);
    // A bare name, such as python3.11, is looked up on PATH.
    const auto resolve_program = [&](std::string& program) {
      if (program.find('/') != std::string::npos) program = in_folder(program);
    };
    if (gate_.settings.python) resolve_program(*gate_.settings.python);
    if (gate_.settings.worker) resolve_program(*gate_.settings.worker);
    if (gate_.settings.launcher) resolve_program(gate_.settings.launcher->front());
  }

  GateFile gate_;
};

}  // namespace

GateFile read_gate_file(const std::string& path) {
  return parse_gate_file(read_gate_text(path), path);
}

std::string read_gate_text(const std::string& path) { return read_file(path, kMaxGateBytes); }

GateFile parse_gate_file(const std::string& text, const std::string& path) {
  if (text.size() > kMaxGateBytes) {
    throw UserError(fmt::format("{} is past the limit of {} bytes", path, kMaxGateBytes));
  }
  return GateReader(path).read(text);
}

}  // namespace opconform
