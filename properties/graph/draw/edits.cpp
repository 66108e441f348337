#include "properties/graph/draw/edits.hpp"

#include <algorithm>

#include "properties/graph/calls.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"
#include "reference/graph/bounds.hpp"

namespace opconform::graph {
namespace {

using Change = std::function<void(Program&)>;
using Changes = std::vector<Change>;

// Past so many, cutting axes comes before changes that would each cost a whole run.
constexpr int64_t kMostElementsEdited = 1 << 16;

void replace_value(Program& program, const std::string& old, const std::string& with) {
  for (Node& node : program.nodes) {
    for (auto& [parameter, value] : node.tensors) value = value == old ? with : value;
  }
  std::ranges::replace(program.outputs, old, with);
}

void add_fewer_outputs(const Program& program, Changes& changes) {
  for (const Node& node : program.nodes) {
    changes.emplace_back([name = node.results[0]](Program& edited) { edited.outputs = {name}; });
  }
  for (const std::string& name : program.outputs) {
    if (program.outputs.size() > 2)
      changes.emplace_back([=](Program& edited) { std::erase(edited.outputs, name); });
  }
}

// A node gives way to a leaf that holds its result, or to one of its own operands.
void add_fewer_nodes(const Program& program, Changes& changes) {
  for (auto place = std::ssize(program.nodes) - 1; place >= 0; --place) {
    const std::string& name = program.nodes[place].results[0];
    if (std::ranges::count(program.outputs, name) > 0) continue;
    for (const bool is_input : {true, false}) {
      changes.emplace_back([=](Program& edited) {
        Program before = edited;
        before.outputs = {name};
        edited.leaves[name] = Bounds(pruned(before), {})[name].stored();
        if (is_input) edited.inputs.push_back(name);
        edited.nodes.erase(edited.nodes.begin() + place);
      });
    }
  }
  for (const Node& node : program.nodes) {
    for (const auto& operand : node.tensors) {
      changes.emplace_back([name = node.results[0], with = operand.second](Program& edited) {
        replace_value(edited, name, with);
      });
    }
  }
}

// An index that pointed past the new end moves to the last position.
void keep_indices_below(Program& program, int64_t extent) {
  for (const Node& node : program.nodes) {
    if (!node.tensors.contains("index")) continue;
    const auto leaf = program.leaves.find(node.tensors.at("index"));
    for (int64_t i = 0; leaf != program.leaves.end() && i < leaf->second.size(); ++i) {
      leaf->second.set_integer(i, std::min(leaf->second.integer(i), extent - 1));
    }
  }
}

// All axes of this extent, in one leaf or in all if it is not named. Of the positions that are
// kept, so many are the last ones.
Change cut_axes(int64_t extent, int64_t kept, int64_t last, std::string only = {},
                int64_t only_axis = -1) {
  return [=](Program& edited) {
    Positions positions = first_positions(kept);
    for (int64_t& position : positions) position += position >= kept - last ? extent - kept : 0;
    for (auto& [name, leaf] : edited.leaves) {
      for (int64_t axis = 0; axis < leaf.rank(); ++axis) {
        const bool is_meant = only.empty() || (name == only && axis == only_axis);
        if (is_meant && leaf.extent(axis) == extent) leaf = leaf.take(axis, positions);
      }
    }
    if (!only.empty()) return;
    keep_indices_below(edited, kept);
    for (Node& node : edited.nodes) {
      if (node.op == "reshape")
        std::ranges::replace(std::get<IntList>(node.attributes["shape"]), extent, kept);
    }
  };
}

void add_shorter_axes(const Program& program, Changes& changes) {
  std::set<int64_t, std::greater<>> extents;
  for (const auto& [name, leaf] : program.leaves)
    extents.insert(leaf.shape().begin(), leaf.shape().end());
  const auto add = [&](int64_t extent, const std::string& only, int64_t axis) {
    for (const int64_t kept :
         std::set<int64_t>{1, extent / 8, extent / 2, extent - extent / 8, extent - 1}) {
      if (kept < 1 || kept >= extent || (extent > 16 && kept == extent - 1)) continue;
      for (const int64_t last : std::set<int64_t>{0, kept / 2, kept}) {
        changes.push_back(cut_axes(extent, kept, last, only, axis));
      }
    }
  };
  for (const int64_t extent : extents) add(extent, "", -1);
  for (const auto& [name, leaf] : program.leaves) {
    for (int64_t axis = 0; axis < leaf.rank(); ++axis) add(leaf.extent(axis), name, axis);
  }
}

void add_plainer_arguments(const Program& program, size_t place, Changes& changes) {
  const Node& node = program.nodes[place];
  for (const Input& input : signature_named(node.op).inputs) {
    const std::string& name = input.name;
    if (input.optional && node.tensors.contains(name)) {
      changes.emplace_back([=](Program& edited) { edited.nodes[place].tensors.erase(name); });
    }
    if (input.role != Input::Role::kWindow && input.role != Input::Role::kMargin) continue;
    const auto& entries = std::get<IntList>(node.attributes.at(name));
    for (size_t i = 0; i < entries.size(); ++i) {
      if (static_cast<double>(entries[i]) <= input.range.value_or(std::pair(0, 0)).first) continue;
      changes.emplace_back(
          [=](Program& edited) { --std::get<IntList>(edited.nodes[place].attributes[name])[i]; });
    }
  }
}

// The shrinker edits the inputs itself.
void add_plainer_constants(const Program& program, Changes& changes) {
  for (const auto& leaf : program.leaves) {
    if (program.is_input(leaf.first)) continue;
    const std::vector<double> values = leaf.second.reals();
    const auto is_all = [&](double value) {
      return std::ranges::count(values, value) == std::ssize(values);
    };
    for (const double value : {1, 0}) {
      if (is_all(1) || is_all(0)) break;
      changes.emplace_back([=, name = leaf.first](Program& edited) {
        Tensor& constant = edited.leaves[name];
        constant = broadcast_to(Tensor::of_reals(constant.dtype(), {}, {value}), constant.shape());
      });
    }
  }
}

}  // namespace

std::vector<Compound::Edit> edits_of(const Call& call) {
  const auto program = std::make_shared<const Program>(program_of(call));
  Changes changes;
  add_fewer_outputs(*program, changes);
  add_fewer_nodes(*program, changes);
  const auto removals = std::ssize(changes);
  add_shorter_axes(*program, changes);
  int64_t elements = 0;
  for (const auto& [name, leaf] : program->leaves) elements += leaf.size();
  if (elements > kMostElementsEdited)
    std::rotate(changes.begin(), changes.begin() + removals, changes.end());
  for (size_t place = 0; place < program->nodes.size(); ++place)
    add_plainer_arguments(*program, place, changes);
  add_plainer_constants(*program, changes);

  std::vector<Compound::Edit> edits;
  for (Change& change : changes) {
    edits.emplace_back([program, change = std::move(change)]() -> std::optional<Call> {
      try {
        Program edited = *program;
        change(edited);
        const std::set distinct(edited.outputs.begin(), edited.outputs.end());
        const auto is_leaf = [&](const std::string& name) { return edited.leaves.contains(name); };
        if (distinct.size() < edited.outputs.size() || std::ranges::any_of(distinct, is_leaf))
          return std::nullopt;
        return graph_call(edited);
      } catch (const InvalidInput&) {
        return std::nullopt;
      }
    });
  }
  return edits;
}

}  // namespace opconform::graph
