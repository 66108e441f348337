// Between a program and a call of the op `graph`.
#pragma once

#include "reference/graph/program.hpp"

namespace opconform::graph {

constexpr size_t kMostInputs = 4;

// Of the program without its unused parts, and with its values renamed. Throws InvalidInput.
Call graph_call(const Program& program);

// With the call's inputs among its leaves. Throws InvalidInput.
Program program_of(const Call& call);

}  // namespace opconform::graph
