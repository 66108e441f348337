#include "harness/request/request.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "harness/request/user_files.hpp"
#include "harness/system/text.hpp"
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
      // The name of a module keeps its letter case, as a path does.
      const bool is_word =
          value.find_first_of(".:/") == std::string::npos && lower_case(key) != "module";
      spec.options[lower_case(key)] = is_word ? lower_case(value) : value;
    }
  }
}

// The names of the gate's ops that the globs select. Each glob must select one.
std::vector<std::string> ops_within(const std::vector<std::string>& globs, const Selection& gate,
                                    const std::string& gate_path) {
  std::vector<std::string> names;
  for (const std::string& glob : globs) {
    const size_t before = names.size();
    for (const Op& op : all_ops()) {
      if (selects_op({glob}, op, gate.opset) &&
          (gate.ops.empty() || selects_op(gate.ops, op, gate.opset))) {
        names.push_back(op.name);
      }
    }
    if (names.size() > before) continue;
    throw UserError(
        fmt::format("--op {} matches none of the ops of {}", glob,
                    gate.ops.empty() ? fmt::format("op set {}", gate.opset) : gate_path));
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

BackendSpec Request::backend() const {
  // A truncated file must not gate the default backend, and turn green.
  if (gate.is_blank && !flags.backend)
    throw UserError(gate.path + " is empty, and names no backend");
  BackendSpec spec;
  spec.backend = first_of(flags.backend, gate.settings.backend, spec.backend);
  spec.python = first_of(flags.python, gate.settings.python, spec.python);
  spec.launcher = first_of(flags.launcher, gate.settings.launcher, spec.launcher);
  spec.worker = first_of(flags.worker, gate.settings.worker, spec.worker);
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

std::vector<Declaration::Rule> Request::contract() const {
  return Declaration{gate.settings.contract}.overridden_by(flags.contract).rules;
}

Declaration Request::declaration(const BackendInfo& backend) const {
  const Declaration& declared = backend.declaration;
  return (profile() == nullptr ? declared : profile()->imposed_on(declared))
      .overridden_by(contract());
}

Effort Request::effort() const {
  return first_of(flags.effort, gate.settings.effort, Effort::kStandard);
}

const model::Model* Request::model_of(const std::optional<std::string>& path) const {
  if (!path) return nullptr;
  std::map<std::string, int64_t> dims = flags.dims;
  if (path == gate.settings.model)
    dims.insert(gate.settings.dims.begin(), gate.settings.dims.end());
  return &model_in(*path, dims);
}

Selection Request::whole_gate(const BackendInfo& backend) const {
  const int opset =
      first_of(flags.opset, gate.settings.opset, gate.path.empty() ? backend.opset : 1);
  if (opset < 1 || opset > kLatestOpSet) {
    throw UserError(fmt::format(
        "the backend's `opset` is none of this opconform's sets, 1 to {}; choose one with --opset",
        kLatestOpSet));
  }
  return {.ops = gate.settings.ops,
          .dtypes = gate.settings.dtypes,
          .effort = effort(),
          .profile = profile(),
          .opset = opset,
          .keeps_ops_without_data = true,
          .large = large,
          .only_own_ops = gate.path.empty() && profile() == nullptr && !flags.definitions.empty(),
          .model = flags.model ? nullptr : model_of(gate.settings.model)};
}

Selection Request::selection(const BackendInfo& backend) const {
  Selection selection = whole_gate(backend);
  selection.checks = checks;
  if (flags.model) selection.model = model_of(flags.model);
  if (selection.model != nullptr) {
    selection.opset = kLatestOpSet;
  } else if (!flags.dims.empty() || !gate.settings.dims.empty()) {
    throw UserError("--dim binds the extents of a model, and none is named");
  }
  if (!flags.ops.empty()) selection.ops = ops_within(flags.ops, selection, gate.path);
  if (flags.dtypes.empty()) return selection;
  for (const DType dtype : flags.dtypes) {
    if (selection.dtypes.empty() || std::ranges::count(selection.dtypes, dtype) > 0) continue;
    throw UserError(
        fmt::format("--dtype {} is none of the types of {}", name_of(dtype), gate.path));
  }
  selection.dtypes = flags.dtypes;
  // The types do not take an op away from those that --op names beside it.
  selection.keeps_ops_without_data =
      !flags.ops.empty() && std::ranges::any_of(selection.ops, [](const std::string& name) {
        return !op_named(name).dtypes.empty();
      });
  return selection;
}

bool Request::is_as_written() const {
  Request written;
  written.gate.settings = gate.settings;
  return !flags.model && flags.dims.empty() && search().seed == written.search().seed &&
         effort() == written.effort() && search().max_shapes == written.search().max_shapes &&
         whole_gate().opset == gate.settings.opset.value_or(1);
}

std::vector<std::string> Request::inputs() const {
  std::vector<std::string> files{gate.path};
  // A backend or an option may name a file, with or without a ":name" after it.
  const auto add = [&](const std::string& text) {
    for (const std::string& file : {text, text.substr(0, text.rfind(':'))}) {
      std::error_code not_a_path;
      if (std::filesystem::is_regular_file(file, not_a_path)) files.push_back(file);
    }
  };
  for (const Settings* settings : {&gate.settings, &flags}) {
    for (const auto& name : {settings->backend, settings->python}) {
      if (name && is_path(*name)) add(*name);
    }
    if (settings->launcher) add(settings->launcher->front());
    if (settings->model) files.push_back(*settings->model);
    std::ranges::copy(settings->definitions, std::back_inserter(files));
    if (settings->worker) add(*settings->worker);
    for (const auto& [key, value] : settings->options) add(value);
  }
  for (const Waiver& waiver : gate.waivers) files.push_back(waiver.witness);
  return files;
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
  if (!spec.launcher.empty()) add("--launcher", shell_command(spec.launcher));
  if (!spec.worker.empty()) add("--worker", spec.worker);
  for (const Settings* settings : {&gate.settings, &flags}) {
    for (const std::string& file : settings->definitions) add("--define", file);
  }
  if (profile() != nullptr) add("--profile", profile()->name);
  for (const Declaration::Rule& rule : contract()) add("--contract", rule.text());
  if (spec.timeout_seconds != defaults.timeout_seconds) {
    add("--timeout", fmt::format("{}", spec.timeout_seconds));
  }
  return shell_command(words);
}

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace opconform
