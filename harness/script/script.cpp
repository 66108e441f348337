#include "harness/script/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "golden/files.hpp"
#include "harness/script/expectation.hpp"
#include "harness/script/literals.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/launch.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxSourceBytes = 1 << 20;
constexpr std::string_view kFirstLine = "# Written by opconform, to repeat one failure.";
constexpr std::string_view kUsage = R"(#
# It needs Python 3.8, NumPy and the backend. Name another build of the backend as its argument.
# The exit status is 1 while the defect is there, 0 once it is gone, and 3 if it cannot tell.
from __future__ import annotations

from math import inf, nan
)";

std::string result_source(const ExpectedResult& result) {
  std::string source = fmt::format("Result({}, \"{}\", {}", python_text(result.name),
                                   name_of(result.dtype), to_string(result.shape));
  if (!result.range) return source + ")";
  source += fmt::format(", low={}, high={}", python_elements(result.range->low),
                        python_elements(result.range->high));
  std::vector<std::string> also;
  for (const auto& [value, where] : result.range->also) {
    also.push_back(fmt::format("({}, {})", python_real(value), python_elements(where)));
  }
  return source + (also.empty() ? ")" : ", also=[" + listed(also) + "])");
}

std::string call_source(const Call& call, const ExpectedCall& expected) {
  const auto tensors = std::ranges::count_if(
      call.args, [](const Argument& given) { return std::holds_alternative<Tensor>(given.value); });
  std::string source = fmt::format("        Call({}, {{\n", python_text(call.op));
  for (size_t i = 0; i < call.args.size(); ++i) {
    const std::optional<size_t> twin = call.twin_of(i);
    source += fmt::format("            {}: {},\n", python_text(call.args[i].name),
                          twin ? "SameAs(" + python_text(call.args[*twin].name) + ")"
                               : python_value(call.args[i].value, tensors == 1));
  }
  source += "        }";
  if (!expected.is_judged) source += ", is_judged=False";
  if (expected.refusal) source += ", refusal=" + python_text(*expected.refusal);
  if (expected.results) {
    source += ", results=[\n";
    for (const ExpectedResult& result : *expected.results) {
      source += "            " + result_source(result) + ",\n";
    }
    source += "        ]";
  }
  return source + "),\n";
}

std::string case_source(const Failure& failure, const Declaration& declaration) {
  const Case& test = failure.smallest;
  const Expectation expectation = expectation_of(failure, declaration);
  std::string source = "\n\ndef case():\n    return Case([\n";
  for (const Call& call : test.prelude) source += call_source(call, {});
  for (size_t i = 0; i < test.calls.size(); ++i) {
    source += call_source(test.calls[i], expectation.calls[i]);
  }
  source += "    ]";
  if (!expectation.law.empty()) source += ", law=" + python_text(expectation.law);
  if (expectation.rejected) {
    source += fmt::format(", rejected={:#010x}, why={}", *expectation.rejected,
                          python_text(printable(listed(failure.verdict.lines, "; "))));
  }
  if (expectation.accepted) source += fmt::format(", accepted={:#010x}", *expectation.accepted);
  return source + ")\n";
}

// Less its imports of the other templates, which the script has above it.
std::string template_source(const std::string& name) {
  std::istringstream lines(
      read_file(data_directory() / "script" / (name + ".py"), kMaxSourceBytes));
  std::string source = "\n\n";
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("from .") && !line.starts_with("from __future__")) {
      source += line + "\n";
    } else if (line.ends_with('(')) {
      lines.ignore(kMaxSourceBytes, ')');
    }
  }
  return source;
}

// The file and all that it imports from `folder`, by their paths within it.
void add_sources(const fs::path& folder, const fs::path& file,
                 std::map<std::string, std::string>& sources) {
  const std::string name = file.lexically_relative(folder);
  if (file.extension() != ".py" || !fs::exists(file) || sources.contains(name)) return;
  std::istringstream lines(sources[name] = read_file(file, kMaxSourceBytes));
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (!line.starts_with("from ") && !line.starts_with("import ")) continue;
    const size_t start = line.find(' ') + 1;
    const fs::path module = folder / line.substr(start, line.find_first_of(" .,", start) - start);
    if (!module.has_filename()) continue;
    add_sources(folder, module.string() + ".py", sources);
    if (!fs::is_directory(module)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(module)) {
      add_sources(folder, entry.path(), sources);
    }
  }
}

// An adapter that we ship goes into the script, since its reader has no opconform.
std::map<std::string, std::string> adapter_sources(const fs::path& backend) {
  std::map<std::string, std::string> sources;
  const fs::path folder = fs::weakly_canonical(data_directory() / "python/adapters");
  const fs::path file = fs::weakly_canonical(backend);
  if (file.parent_path() == folder) add_sources(folder, file, sources);
  return sources;
}

std::string script_source(const CheckRecord& check, const Failure& failure, const BackendSpec& spec,
                          const Report& report) {
  std::string source = fmt::format("{}\n#\n", kFirstLine);
  const auto comment = [&](const std::string& line) { source += "# " + printable(line) + "\n"; };
  comment(check.name + " failed on " + title_of(report));
  for (const std::string& line : check.lines) comment("  " + line);
  source += kUsage;

  const Launch launch = launch_for(spec);
  const fs::path path = launch.request.path;
  const std::map<std::string, std::string> adapter = adapter_sources(path);
  std::vector<std::string> options;
  for (const auto& [key, value] : spec.options) {
    options.push_back(python_text(key) + ": " + python_text(value));
  }
  source += fmt::format("\nBACKEND = {}{}\nOPTIONS = {{{}}}\nTIMEOUT_SECONDS = {}\n",
                        python_text((adapter.empty() ? path : path.filename()).string()),
                        adapter.empty() ? "" : "  # among the FILES at the end", listed(options),
                        spec.timeout_seconds);
  source += case_source(failure, Declaration::parse(report.contract));
  source += "\n\n# From here on, nothing depends on the case.";
  for (const char* name :
       {"tensors", "comparison", launch.is_python ? "python_backend" : "c_backend", "main"}) {
    source += template_source(name);
  }
  source += "\n\nFILES = {";
  for (const auto& [name, text] : adapter) {
    source += fmt::format("\n{}: {},\n", python_text(name), python_lines(text));
  }
  return source + fmt::format(R"(}}

if __name__ == "__main__":
    main(case(), lambda path: {}, BACKEND, FILES, TIMEOUT_SECONDS)
)",
                              launch.is_python ? fmt::format("PythonBackend(path, {}, OPTIONS)",
                                                             python_text(launch.request.class_name))
                                               : "CBackend(path, OPTIONS)");
}

void require_replaceable(const fs::path& path) {
  if (!fs::exists(fs::symlink_status(path))) return;
  std::string line;
  if (fs::is_regular_file(path)) std::getline(std::ifstream(path), line);
  if (line != kFirstLine) throw UserError(path.string() + " is another file");
}

}  // namespace

void save_script(CheckRecord& check, const Failure& failure, const Request& request,
                 const Report& report) {
  const fs::path path = fs::path(check.case_file).replace_extension(".py");
  try {
    for (const Call& call : failure.smallest.calls) {
      if (!call.recipe.empty()) throw UserError("the case is too large to write out");
    }
    require_replaceable(path);
    write_file_atomically(path, script_source(check, failure, request.backend(), report));
    check.script = path;
  } catch (const std::exception& error) {
    check.lines.push_back(fmt::format("no script was saved: {}", error.what()));
  }
}

}  // namespace opconform
