// `golden check` and `golden regenerate`.
#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <map>

#include "golden/files.hpp"
#include "golden/folder.hpp"
#include "golden/format/json_tree.hpp"
#include "golden/kinds.hpp"
#include "golden/recipes/recipes.hpp"
#include "golden/store.hpp"
#include "properties/judge/judge.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

// What is wrong with one call of a golden, if anything. Its expected values are judged as if a
// backend had given them; a call without any expects a refusal.
std::optional<std::string> fault_of(const CaseFile& golden, size_t i) {
  const Call& call = golden.test.calls[i];
  const bool has_values = i < golden.expected.size() && !golden.expected[i].empty();
  const std::optional<std::string> invalid = why_invalid(call, {});
  if (invalid && has_values) return "it expects values for invalid input: " + *invalid;
  if (const std::string kind = required_kind(call); !kind_of(golden).starts_with(kind)) {
    return "its input belongs in the kind " + kind;
  }
  if (invalid) return std::nullopt;
  if (!has_values) return R"(its input is valid, and "expected" is missing)";
  const Verdict verdict = judge({{call}}, {{Reply::Status::kAnswered, golden.expected[i]}},
                                Profile::named("ieee").declaration, Oracle::kPrecise);
  if (verdict.outcome == Outcome::kPass) return std::nullopt;
  return verdict.failed() ? boost::join(verdict.lines, "; ")
                          : "the judge could reject no value of it";
}

void judge_golden(const CaseFile& golden, const fs::path& name, GoldenAudit& audit) {
  for (size_t i = 0; i < golden.test.calls.size(); ++i) {
    if (const std::optional<std::string> fault = fault_of(golden, i)) {
      audit.problems.push_back(fmt::format("{}: wrong: call {}: {}", name.string(), i + 1, *fault));
    }
  }
}

CaseFile golden_from(Recipe recipe) {
  const Op& op = op_named(recipe.calls.at(0).op);
  CaseFile golden{{std::move(recipe.calls)},
                  fmt::format("{}/{}/{}", op.name, name_of(recipe.dtype), recipe.kind),
                  std::move(recipe.note)};
  for (const Call& call : golden.test.calls) {
    check_signature(call);
    op.validate(call, {});
    golden.expected.push_back(op.evaluate(call, {}));
  }
  return golden;
}

// By their paths within a folder of goldens.
std::map<fs::path, CaseFile> generate_goldens() {
  std::map<fs::path, CaseFile> goldens;
  for (Recipe& recipe : all_recipes()) {
    const std::string name = fmt::format("generated/{}-{}-{}.json", recipe.calls.at(0).op,
                                         name_of(recipe.dtype), recipe.name);
    if (!goldens.emplace(name, golden_from(std::move(recipe))).second) {
      throw std::logic_error("two recipes make " + name);
    }
  }
  return goldens;
}

// Nothing makes a published golden again, so only a generated one is ever said to be needless.
std::string advice_on_stray(const fs::path& path, const fs::path& name) {
  if (*name.begin() != "generated") return "goldens lie in generated/ and published/";
  return read_golden(path).source.empty() ? "no recipe makes it; remove it"
                                          : "it names a source; move it to published/";
}

void audit_stored(const fs::path& directory, const std::map<fs::path, CaseFile>& generated,
                  GoldenAudit& audit) {
  for (const fs::path& path : case_files_in(directory)) {
    const fs::path name = path.lexically_relative(directory);
    if (generated.contains(name)) continue;
    if (*name.begin() != "published") {
      audit.problems.push_back(name.string() + ": stray: " + advice_on_stray(path, name));
      continue;
    }
    const CaseFile golden = read_golden(path);
    if (golden.source.empty()) {
      audit.problems.push_back(name.string() + R"(: wrong: a published golden names its "source")");
    }
    judge_golden(golden, name, audit);
    ++audit.published;
  }
}

// A checkout on Windows may have changed the line ends.
bool holds(const fs::path& path, const std::string& text) {
  std::string stored = read_file(path, kMaxCaseFileBytes);
  std::erase(stored, '\r');
  return stored == text;
}

void audit_shipped(const fs::path& directory, GoldenAudit& audit) {
  for (const std::string& name : missing_goldens(directory)) {
    if (!name.starts_with("published/")) continue;
    audit.problems.push_back(name + ": missing; restore it, or install opconform again");
  }
}

GoldenAudit audit_goldens(const fs::path& directory, bool is_installed, bool rewrite) {
  GoldenAudit audit;
  if (is_installed || is_copy_of_shipped(directory)) audit_shipped(directory, audit);
  const std::map<fs::path, CaseFile> generated = generate_goldens();
  audit_stored(directory, generated, audit);
  for (const auto& [name, golden] : generated) {
    ++audit.generated;
    judge_golden(golden, name, audit);
    const std::string text = to_json(golden);
    const bool exists = fs::exists(directory / name);
    if (exists && holds(directory / name, text)) continue;
    if (rewrite) {
      write_file_atomically(directory / name, text);
      audit.rewritten.push_back(name.string());
    } else {
      audit.problems.push_back(fmt::format("{}: {}; run `opconform golden regenerate`",
                                           name.string(), exists ? "stale" : "missing"));
    }
  }
  return audit;
}

}  // namespace

GoldenAudit check_goldens(const fs::path& directory, bool is_installed) {
  if (!is_installed) require_golden_folder(directory);
  return audit_goldens(directory, is_installed, false);
}

GoldenAudit regenerate_goldens(const fs::path& directory, bool is_installed) {
  require_only_goldens(directory);
  fs::create_directories(directory);
  return audit_goldens(directory, is_installed, true);
}

}  // namespace opconform
