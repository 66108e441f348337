// Draws a node's attributes and operands from its op's signature.
#pragma once

#include "properties/graph/draw/draft.hpp"

namespace opconform::graph {

// A node that reads x, with any leaves that it needs added to the draft. It may be invalid. The
// attributes that are given stay as they are.
Node draw_node(Draft& draft, const std::string& op, const std::string& x, Attributes given = {});

// Adds a node of one of these ops, which spaces separate. Throws InvalidInput if none will do.
std::string add_one_of(Draft& draft, std::string_view ops, const std::string& x);

// A shape that broadcasts with this one, and most often to it.
Shape draw_stretched(Stream& random, const Shape& shape);

}  // namespace opconform::graph
