#include "harness/request.hpp"

#include <sched.h>

#include <algorithm>

#include "harness/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

template <class T>
T first_of(const std::optional<T>& flag, const std::optional<T>& gate, T otherwise) {
  return flag.value_or(gate.value_or(otherwise));
}

// The backends that we ship spell their keys and words in lower case. A value with a dot, a colon
// or a slash names a file or a function, and another's backend may mind the case of anything.
void add_options(const std::map<std::string, std::string>& options, BackendSpec& spec) {
  for (const auto& [key, value] : options) {
    if (is_path(spec.backend)) {
      spec.options[key] = value;
    } else {
      const bool is_word = value.find_first_of(".:/") == std::string::npos;
      spec.options[lower_case(key)] = is_word ? lower_case(value) : value;
    }
  }
}

}  // namespace

BackendSpec Request::backend() const {
  // A truncated file must not gate the default backend, and turn green.
  if (gate.is_blank && !flags.backend)
    throw UserError(gate.path + " is empty, and names no backend");
  BackendSpec spec;
  spec.backend = first_of(flags.backend, gate.settings.backend, spec.backend);
  spec.python = first_of(flags.python, gate.settings.python, spec.python);
  spec.timeout_seconds = first_of(flags.timeout, gate.settings.timeout, spec.timeout_seconds);
  add_options(gate.settings.options, spec);
  add_options(flags.options, spec);
  return spec;
}

const Profile* Request::profile() const {
  return flags.profile != nullptr ? flags.profile : gate.settings.profile;
}

SearchOptions Request::search() const {
  return {first_of(flags.seed, gate.settings.seed, kDefaultSeed), oracle,
          first_of(flags.max_shapes, gate.settings.max_shapes, 0), shrink};
}

Declaration Request::declaration(const BackendInfo& backend) const {
  return profile() == nullptr ? backend.declaration : profile()->imposed_on(backend.declaration);
}

Selection Request::whole_gate() const {
  const Effort effort = first_of(flags.effort, gate.settings.effort, Effort::kStandard);
  return {gate.settings.ops, {}, gate.settings.dtypes, effort, profile()};
}

Selection Request::selection() const {
  Selection selection = whole_gate();
  selection.checks = checks;
  if (!flags.ops.empty()) {
    selection.ops.clear();
    for (const Op& op : all_ops()) {
      if (selects(flags.ops, op.name) && selects(gate.settings.ops, op.name)) {
        selection.ops.push_back(op.name);
      }
    }
    if (selection.ops.empty()) throw UserError("--op matches none of the ops of " + gate.path);
  }
  if (!flags.dtypes.empty()) {
    const std::vector<DType>& required = gate.settings.dtypes;
    selection.dtypes = flags.dtypes;
    std::erase_if(selection.dtypes, [&](DType dtype) {
      return !required.empty() && std::ranges::count(required, dtype) == 0;
    });
    if (selection.dtypes.empty())
      throw UserError("--dtype names none of the types of " + gate.path);
  }
  return selection;
}

std::string Request::replay_command(const std::string& case_file) const {
  const BackendSpec spec = backend();
  const BackendSpec defaults;
  std::vector<std::string> words{program, "replay", case_file, "--backend", spec.backend};
  if (case_file.starts_with('-')) words[2].insert(0, "./");
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  for (const auto& [key, value] : spec.options) add("--option", key + "=" + value);
  if (spec.python != defaults.python) add("--python", spec.python);
  if (profile() != nullptr) add("--profile", profile()->name);
  if (spec.timeout_seconds != defaults.timeout_seconds) {
    add("--timeout", fmt::format("{}", spec.timeout_seconds));
  }
  std::ranges::transform(words, words.begin(), shell_quoted);
  return listed(words, " ");
}

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace opconform
