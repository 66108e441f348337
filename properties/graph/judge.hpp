// The judge of an op whose call stands for a program.
#pragma once

#include "properties/table/op.hpp"
#include "reference/graph/program.hpp"

namespace opconform::graph {

// Throws InvalidInput.
using ProgramOf = std::function<Program(const Call&)>;

// Gives the op its validation, its judge and its inner types, and fills in its Compound.
// The outputs go by these names if there are any, and else by the program's.
void judge_by_program(Op& op, Compound& compound, const ProgramOf& program_of,
                      const Names& names = {});

}  // namespace opconform::graph
