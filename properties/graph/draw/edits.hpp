// The ways to make a graph a little simpler.
#pragma once

#include "properties/table/compound.hpp"

namespace opconform::graph {

std::vector<Compound::Edit> edits_of(const Call& call);

}  // namespace opconform::graph
