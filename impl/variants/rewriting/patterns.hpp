// What correct and faulty rewrites both ask of a graph, and the folds that both make.
#pragma once

#include "impl/variants/rewriting/nodes.hpp"

namespace opconform::impl::variants::rewriting {

constexpr const char* kProducts = "matmul linear conv conv_transpose";
constexpr const char* kMoves = "permute reshape flip slice";
// The elementwise ops of one operand that keep its type.
constexpr const char* kFunctions =
    "abs neg sign relu floor ceil round sqrt reciprocal exp log tanh erf sigmoid silu softplus "
    "gelu elu";

// The operands of a commutative node. Both are empty if it does not match.
struct Pair {
  explicit operator bool() const { return static_cast<bool>(first); }
  Value first, second;
};
// `first` is a node of one of `operand_ops`.
Pair with_operand(In node, const char* ops, const char* operand_ops);
// `second` is a constant.
Pair with_constant(In node, const char* ops);
// One value, or two constants that are equal.
bool same(In a, In b);
// The x of x * x or pow(x, 2).
Value squared_by(In node);

bool broadcasts_to(const Shape& shape, const Shape& target);
bool same_form(In a, In b);
// The node's `dim` or `dims`, as axes of its x that count from 0.
int64_t axis_of(In node);
Shape axes_of(In node);
Shape last_two_swapped(int64_t rank);
// Element i is first[second[i]]: the one permutation that does what the two do in turn.
Shape composed(const Shape& first, const Shape& second);
Shape inverted(const Shape& dims);
Shape summed(Shape a, const Shape& b);
bool is_transpose(In node);

// The positions that a slice takes.
struct Span {
  explicit Span(In slice_node);
  int64_t start, step, count;
};

bool is_constant_pad(In node);
double pad_value(In node);
// Whether the node is a pad of the spatial axes alone, by as much before as after.
bool pads_windows(In node);
// A convolution or a pooling of such a pad, with that as part of its own padding.
Value with_pad_absorbed(In layer, Attributes attributes = {});

// A real value in float64. Any other stays as it is.
Value wide(In x);
// Casts a wide value back. Throws Refusal for a constant that would leave the type's range.
Value stored(In x, Type type);

// The axis of a product's result along which its bias lies, or -1 if it has none.
int64_t channel_axis(In product);
// A constant as a vector along one axis of `tensor`. Empty if it varies along another.
Value per_channel(In factor, In tensor, int64_t axis);
// A vector, shaped to broadcast along one axis of `tensor`.
Value on_axis(In vector, In tensor, int64_t axis);

// x * scale + shift for each channel, as wide vectors. Either may be empty.
struct Affine {
  Value scale, shift;
};
Affine affine_of(In norm);
// The product with the map folded into its weights and bias, which are rounded to its type.
Value folded(In product, const Affine& map);
// The integers of a `dequantize` less its zero point, held exactly in float64.
Value levels_of(In dequantized);

}  // namespace opconform::impl::variants::rewriting
