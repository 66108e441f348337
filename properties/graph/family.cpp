// The table entry of the op `graph`.
#include <fmt/format.h>

#include "properties/explain/describe.hpp"
#include "properties/graph/calls.hpp"
#include "properties/graph/draw/edits.hpp"
#include "properties/graph/draw/patterns.hpp"
#include "properties/graph/judge.hpp"
#include "properties/search/features.hpp"
#include "properties/table/compound.hpp"
#include "properties/table/families.hpp"
#include "reference/errors.hpp"
#include "reference/graph/bounds.hpp"

namespace opconform {
namespace graph {
namespace {

// "t1 = pad(t0, before=[1], after=[0], mode=constant, value=0)"
std::string assignment(const Node& node) {
  Names arguments;
  for (const Input& input : signature_named(node.op).inputs) {
    const std::string& name = input.name;
    if (node.tensors.contains(name)) {
      arguments.push_back((input.optional ? name + "=" : "") + node.tensors.at(name));
    } else if (node.attributes.contains(name)) {
      arguments.push_back(name + "=" + value_text(node.attributes.at(name)));
    }
  }
  return fmt::format("{} = {}({})", fmt::join(node.results, ", "), node.op,
                     fmt::join(arguments, ", "));
}

Names lines_of(const Call& call) {
  Program program;
  try {
    program = program_of(call);
  } catch (const InvalidInput& error) {
    return {error.what()};
  }
  Names lines;
  for (const std::string& name : program.inputs)
    lines.push_back(name + ": " + describe(program.leaves.at(name)));
  for (const auto& [name, leaf] : program.leaves) {
    if (!program.is_input(name)) lines.push_back(name + ": constant " + describe(leaf));
  }
  for (const Node& node : program.nodes) lines.push_back(assignment(node));
  lines.push_back(fmt::format("return {}", fmt::join(program.outputs, ", ")));
  return lines;
}

// "pad into max_pool" for each node that reads another's result, and "node pad" for each node, or
// only for those that no such link names.
Names statements_of(const Call& call, bool names_each_node) {
  const Program program = program_of(call);
  std::set<std::string> statements;
  for (const Node& node : program.nodes) {
    bool is_linked = false;
    for (const Node& other : program.nodes) {
      if (other.reads(node.results[0])) statements.insert(node.op + " into " + other.op);
      is_linked = is_linked || other.reads(node.results[0]) || node.reads(other.results[0]);
    }
    if (names_each_node || !is_linked) statements.insert("node " + node.op);
  }
  return {statements.begin(), statements.end()};
}

// In any value, since a product of narrow integers may be wide.
bool reaches_wide_integer(const Program& program) {
  const auto is_long = [](const auto& leaf) { return leaf.second.dtype() == DType::kInt64; };
  const auto casts = [](const Node& node) { return node.op == "cast"; };
  if (std::ranges::none_of(program.leaves, is_long) && std::ranges::none_of(program.nodes, casts)) {
    return false;
  }
  const Forms forms = forms_of(program);
  Program part = program;
  part.outputs.clear();
  for (const auto& [name, form] : forms) {
    if (form.dtype == DType::kInt64) part.outputs.push_back(name);
  }
  const Bounds bounds(pruned(part), {});
  return std::ranges::any_of(
      part.outputs, [&](const std::string& name) { return has_wide_integer(bounds[name].centre); });
}

Names features_of(const Call& call) {
  const Program program = program_of(call);
  Names features{fmt::format("{} nodes", program.nodes.size())};
  if (reaches_wide_integer(program)) features.emplace_back("wide integer");
  if (program.outputs.size() > 1) features.emplace_back("several outputs");
  for (const auto& [name, leaf] : program.leaves) {
    if (program.is_input(name) || !is_real(leaf.dtype())) continue;
    for (const double value : leaf.reals()) {
      if (!std::isfinite(value)) features.emplace_back(std::isnan(value) ? "nan" : "infinity");
    }
  }
  return features;
}

}  // namespace
}  // namespace graph

Family graph_family() {
  using enum Parameter::Kind;
  Op op{.name = "graph",
        .parameters = {{"program", kString}, {"model", kBytes, "."}},
        .results = {"outputs"},
        .dtypes = real_dtypes(),
        .checks = graph::pattern_checks(),
        .features = graph::features_of,
        .opset = 2};
  op.dtypes.insert(op.dtypes.end(), {DType::kInt32, DType::kInt64});
  for (size_t i = 0; i < graph::kMostInputs; ++i) {
    op.parameters.push_back({.name = fmt::format("x{}", i), .kind = kData, .optional = i > 0});
  }
  Compound compound{.describe = graph::lines_of,
                    .statements = [](const Call& call) { return graph::statements_of(call, true); },
                    .trigger = [](const Call& call) { return graph::statements_of(call, false); },
                    .edits = graph::edits_of,
                    .onnx_argument = "model"};
  graph::judge_by_program(op, compound, graph::program_of);
  op.compound = std::make_shared<const Compound>(std::move(compound));
  return {{op}, {}};
}

}  // namespace opconform
