// Runs of adjacent nodes in a model, which an optimiser may fuse.
#pragma once

#include "properties/generate/draw.hpp"
#include "properties/model/import/values.hpp"

namespace opconform::model {

// Positions among the nodes, in order.
using Chain = std::vector<size_t>;

struct Chains {
  std::vector<Chain> chains;
  // Each node that reads another's result, and is in no chain with it.
  std::set<size_t> unlinked;
};

Chains chains_of(const Values& values);

// A chain as a graph of its own, with the leaves still to be filled.
struct Excerpt {
  Excerpt(const Values& values, const Chain& chain);

  // The same for two chains that make the same graph.
  std::string key() const;
  // A valid call of `graph`. If no values suit its last nodes they are left out, and the case's
  // choices say so.
  Case draw_case(Draw& draw) const;

  graph::Program program;  // its leaves are the model's own scalars
  Names open;              // the other leaves
  Forms forms;
};

}  // namespace opconform::model
