// Parts of a graph whose nodes go together, and so cannot be drawn one at a time. Each adds nodes
// that read x, gives the last result, and throws InvalidInput if it will not do. Each is often a
// near miss of what an optimiser looks for.
#pragma once

#include "properties/graph/draw/draft.hpp"

namespace opconform::graph {

// An op, at times another, and the first one's inverse.
std::string inverse_pair(Draft& draft, const std::string& x);
// Two nodes that read one value and differ in little or nothing, and at times one that joins them.
std::string twin_nodes(Draft& draft, const std::string& x);
// The next four take each op in turn, by the case's place in its check.
// An op before or after a scalar of either sign, which simplifiers move across it.
std::string beside_scalar(Draft& draft, const std::string& x);
// One op twice, most often along the same axis, which simplifiers merge.
std::string repeated(Draft& draft, const std::string& x);
// An op before or after a vector along one axis, whose extent other axes have too.
std::string beside_vector(Draft& draft, const std::string& x);
// Arithmetic that wraps in a byte, and an op that a simplifier drops if it forgets so.
std::string wrapped_byte(Draft& draft, const std::string& x);
// An op between quantize and dequantize pairs.
std::string quantized(Draft& draft, const std::string& x);
// A comparison that picks between two values.
std::string selection(Draft& draft, const std::string& x);
// softmax, a norm, gelu, silu or attention, written out in its parts.
std::string written_out(Draft& draft, const std::string& x);

}  // namespace opconform::graph
