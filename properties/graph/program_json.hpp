// A graph as the argument `program` holds it. docs/reference/backends.md gives the layout.
#pragma once

#include "reference/graph/program.hpp"

namespace opconform::graph {

std::string to_json(const Program& program);

// Each input is a tensor of zeros. Throws InvalidInput, or UserError past the limits.
Program program_from(const std::string& json);

}  // namespace opconform::graph
