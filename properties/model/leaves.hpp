// What the nodes that read a value ask of its elements.
#pragma once

#include "properties/graph/draw/numbers.hpp"
#include "reference/graph/program.hpp"

namespace opconform::model {

struct Needs {
  int64_t index_below = 0;  // above 0 for indices
  std::optional<graph::Numbers> sort;
  // For the second factor of a product, the terms in each of its sums.
  int64_t terms = 0;
};

Needs needs_of(const std::string& name, const std::vector<graph::Node>& nodes, const Forms& forms);

// Of the sort `usual`, unless it needs another.
Tensor draw_leaf(Stream& random, const Needs& needs, graph::Numbers usual, const Form& form);

// Leaves so few of a second factor's elements that its sums are exact in any type, and do not
// saturate the function that follows.
void thin_out(Stream& random, Tensor& factor, int64_t terms);

// The terms in each sum of a matrix product or a convolution, and 0 for another node.
int64_t terms_in_each(const graph::Node& node, const Forms& forms);

}  // namespace opconform::model
