// Writes the manual's table of ops from their signatures, and holds the page to it.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "properties/table/op.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

using Texts = std::vector<std::string>;

std::string axes_text(const std::string& axes) {
  Texts parts;
  for (const char letter : axes) {
    parts.push_back(letter == '?' ? "..." : letter == '.' ? "_" : std::string{letter});
  }
  return axes.empty() ? "" : fmt::format("[{}]", fmt::join(parts, ","));
}

std::string kind_text(const Parameter& parameter) {
  constexpr std::array kKinds{"",       ":index", "",        ":int", ":uint64",
                              ":float", ":bool",  ":string", ":list"};
  return kKinds.at(static_cast<size_t>(parameter.kind));
}

std::string argument_text(const Parameter& parameter) {
  return parameter.name + (parameter.optional ? "?" : "") + kind_text(parameter) +
         (parameter.is_tensor() ? axes_text(parameter.axes) : "");
}

std::string call_text(const Op& op) {
  Texts arguments;
  std::ranges::transform(op.parameters, std::back_inserter(arguments), argument_text);
  Texts results = op.results;
  for (size_t i = 0; op.signature && i < results.size(); ++i) {
    results[i] += axes_text(op.signature->outputs[i].axes);
  }
  const std::string text = fmt::format("{}", fmt::join(arguments, ", "));
  return results == Texts{"out"} ? text : fmt::format("{} → {}", text, fmt::join(results, ", "));
}

std::string types_text(const std::vector<DType>& dtypes) {
  if (dtypes.empty()) return "index";
  if (std::ranges::is_permutation(dtypes, all_dtypes())) return "all";
  const auto has = [&](DType dtype) { return std::ranges::count(dtypes, dtype) > 0; };
  Texts names;
  for (const DType dtype : dtypes) {
    std::string name(name_of(dtype));
    for (const auto& [group, members] :
         {std::pair{"real", real_dtypes()}, {"integer", integer_dtypes()}}) {
      if (std::ranges::count(members, dtype) > 0 && std::ranges::all_of(members, has)) name = group;
    }
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

// Ops that agree in all but their names share a row.
std::string table_of(const std::vector<Op>& ops) {
  struct Row {
    Texts names;
    std::string columns;
  };
  std::vector<Row> rows;
  for (const Op& op : ops) {
    const std::string columns = fmt::format("`{}` | {}", call_text(op), types_text(op.dtypes));
    auto row = std::ranges::find(rows, columns, &Row::columns);
    if (row == rows.end()) row = rows.insert(row, {{}, columns});
    row->names.push_back(op.name);
  }
  std::string table = "| ops | arguments | types |\n|---|---|---|\n";
  for (const Row& row : rows) {
    table += fmt::format("| `{}` | {} |\n", fmt::join(row.names, "`, `"), row.columns);
  }
  return table;
}

TEST(OpTable, InTheManualIsCurrent) {
  std::vector<Op> shipped = all_ops();
  std::erase_if(shipped, [](const Op& op) { return op.is_users; });
  const std::string table = table_of(shipped);
  std::ostringstream page;
  page << std::ifstream(OPCONFORM_DOCS "/reference/ops.md").rdbuf();
  // The blank line catches a row that is left over at the end.
  EXPECT_TRUE(page.str().find(table + "\n") != std::string::npos)
      << "paste this table into docs/reference/ops.md:\n\n"
      << table;
}

}  // namespace
}  // namespace opconform
