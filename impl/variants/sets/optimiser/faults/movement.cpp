// Rewrites of movement, of equal nodes and of buffers that miss a precondition.
#include <cmath>

#include "impl/variants/rewriting/optimiser.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

// The nearest earlier node of the same op, type and shape that passes the test.
Value earlier(In node, bool (*matches)(In node, In other)) {
  for (Value other = node->previous; other; other = other->previous) {
    if (other.is(node.call().op) && same_form(other, node) && matches(node, other)) return other;
  }
  return {};
}

Value added_twice(In x) {
  return {"index_add",
          {{"x", x}, {"index", constant({2}, {0}, kInt64)}, {"source", input({2}, {0.75})}},
          {{"dim", int64_t{0}}}};
}

void add_permutation_faults(Set& set) {
  faulty_rewrite(
      set, "slice_forgets_transpose", "slices the memory of a permuted value as if that were dense",
      [](In n) -> Value {
        if (!n.is("slice") || !n["x"].is("permute")) return {};
        return n.with({{"x", reshape(n["x"]["x"], n["x"].shape())}});
      },
      []() -> Outputs {
        return {slice(transpose(input({2, 2}, {1, 2, 3, 4})), 0, 0, 1)};
      });
  faulty_rewrite(
      set, "permutations_composed_backwards", "merges two permutations in the wrong order",
      [](In n) -> Value {
        if (!n.is("permute") || !n["x"].is("permute")) return {};
        return reshape(permute(n["x"]["x"], composed(axes_of(n), axes_of(n["x"]))), n.shape());
      },
      []() -> Outputs {
        return {permute(transpose(ramp({2, 2, 2})), {1, 0, 2})};
      });
  faulty_rewrite(
      set, "axis_mapped_by_inverse_permutation",
      "sinks a permutation below a softmax or a cumsum, and maps the axis by its inverse",
      [](In n) -> Value {
        if (!n.is("softmax log_softmax cumsum") || !n["x"].is("permute") || n.rank() == 0)
          return {};
        const Shape dims = axes_of(n["x"]);
        return permute(n.with({{"x", n["x"]["x"]}}, {{"dim", inverted(dims)[axis_of(n)]}}), dims);
      },
      []() -> Outputs {
        return {along("cumsum", permute(ramp({2, 2, 2}), {1, 2, 0}), 0)};
      });
  faulty_rewrite(
      set, "permutation_with_unit_axis_taken_for_reshape",
      "merges a permutation into the reshape before it if it moves an axis of 1, whatever else "
      "moves",
      [](In n) -> Value {
        if (!n.is("permute") || !n["x"].is("reshape")) return {};
        const Shape dims = axes_of(n);
        for (int64_t axis = 0; axis < n.rank(); ++axis) {
          if (n.shape()[axis] == 1 && dims[axis] != axis) return reshape(n["x"]["x"], n.shape());
        }
        return {};
      },
      []() -> Outputs {
        return {permute(reshape(ramp({4}), {1, 2, 2}), {2, 1, 0})};
      });
}

void add_slice_and_pad_faults(Set& set) {
  faulty_rewrite(
      set, "merged_slice_start_not_scaled",
      "merges two slices of one axis, and adds the second start without the first step",
      [](In n) -> Value {
        if (!n.is("slice") || !n["x"].is("slice") || axis_of(n) != axis_of(n["x"])) return {};
        const Span first(n["x"]), second(n);
        const int64_t start = first.start + second.start, step = first.step * second.step;
        return slice(n["x"]["x"], axis_of(n), start, start + second.count * step, step);
      },
      []() -> Outputs { return {slice(slice(ramp({6}), 0, 0, 6, 2), 0, 1, 3)}; });
  faulty_rewrite(
      set, "function_moved_above_pad",
      "moves a function above a constant pad, and keeps the pad's value",
      [](In n) -> Value {
        if (!n.is(kFunctions) || !is_constant_pad(n["x"])) return {};
        return n["x"].with({{"x", n.with({{"x", n["x"]["x"]}})}});
      },
      []() -> Outputs { return {unary("exp", pad(input({1}, {0}), {1}, {0}))}; });
  faulty_rewrite(
      set, "pads_of_two_values_merged", "merges two constant pads into one with the first's value",
      [](In n) -> Value {
        if (!is_constant_pad(n) || !is_constant_pad(n["x"])) return {};
        return n.with({}, {{"value", pad_value(n["x"])}});
      },
      []() -> Outputs { return {pad(pad(ramp({1}), {1}, {0}), {0}, {1}, 2)}; });
  faulty_rewrite(
      set, "flip_sunk_below_cumsum",
      "sinks a flip below a cumsum, although that runs along a flipped axis",
      [](In n) -> Value {
        if (!n.is("cumsum") || !n["x"].is("flip")) return {};
        return n["x"].with({{"x", n.with({{"x", n["x"]["x"]}})}});
      },
      []() -> Outputs {
        return {along("cumsum", Value("flip", {{"x", ramp({3})}}, {{"dims", Shape{0}}}), 0)};
      });
}

void add_reuse_faults(Set& set) {
  faulty_rewrite(
      set, "equal_nodes_ignore_attributes",
      "shares two nodes of one op, shape and operands, whatever their attributes",
      [](In n) { return earlier(n, [](In a, In b) { return a->operands == b->operands; }); },
      []() -> Outputs {
        const Value x = ramp({2, 2});
        return {along("cumsum", x, 0) + along("cumsum", x, 1)};
      });
  faulty_rewrite(
      set, "equal_nodes_ignore_operand_order",
      "shares a - b with b - a, and likewise for every op of two operands",
      [](In n) {
        return earlier(n, [](In a, In b) {
          return a["a"] && !a["c"] && a["a"] == b["b"] && a["b"] == b["a"];
        });
      },
      []() -> Outputs {
        const Value a = ramp({2}), b = input({2}, {5});
        return {a - b, b - a};
      });
  faulty_rewrite(
      set, "update_lost_before_its_reader",
      "fuses the arithmetic that reads an index_add ahead of the update",
      [](In n) -> Value {
        if (!n.is("add sub mul div") && !n.is(kFunctions)) return {};
        for (const auto& [name, operand] : n->operands) {
          if (operand.is("index_add")) return n.with({{name, operand["x"]}});
        }
        return {};
      },
      []() -> Outputs { return {added_twice(input({1}, {0})) * scalar(0.5)}; });
  faulty_rewrite(
      set, "live_value_updated_in_place",
      "lets a scatter write into an intermediate value that is still needed",
      [](In n) -> Value {
        if (n.is("index_add scatter_add") && !n["x"]->operands.empty()) n["x"]->array = n->array;
        return {};
      },
      []() -> Outputs {
        const Value x = unary("neg", ramp({1}));
        return {added_twice(x) - x};
      });
}

const Registration kMovementSet("optimiser", [](Set& set) {
  add_permutation_faults(set);
  add_slice_and_pad_faults(set);
  add_reuse_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants::rewriting
