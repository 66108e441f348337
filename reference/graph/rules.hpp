// How each sort of op carries bounds from its operands to its results.
#pragma once

#include "reference/graph/bounded.hpp"
#include "reference/graph/program.hpp"

namespace opconform::graph {

// A node with its operands.
struct Application {
  const Bounded& operator[](const std::string& parameter) const { return *operands.at(parameter); }
  // The first operand that is data.
  const Bounded& data() const;
  // The call with part(input, operand) as each tensor.
  Call call(const std::function<Tensor(const Input&, const Bounded&)>& part) const;
  // With each centre, in the operand's own type.
  Call stored_call() const;

  Node node;
  std::map<std::string, const Bounded*> operands;
  const Contract& contract;
};

// By the rule of the node's op.
std::vector<Bounded> bounds_of(const Application& at);

// These four are in polynomials.cpp. A rewrite may look through them.
Bounded moved(const Application& at);
Bounded selected(const Application& at);
Bounded summed(const Application& at);
// Without the op's bias.
Bounded multiplied(const Application& at);

// These are in functions.cpp, and rest on the op's own formula.
// Of a function that is monotonic but for bends, between which its slope is at most this.
Bounded mapped(const Application& at, double slope_at_bends);
// Of a monotonic op that does not round, such as floor or lt.
Bounded stepped(const Application& at);
// Of any op. What depends on an inexact operand may be anything.
std::vector<Bounded> exactly(const Application& at);
// Adds what the op by itself may err by.
Bounded with_own_error(Bounded result, const Application& at);

// Broadcasts two float64 tensors.
Tensor zipped(const Tensor& a, const Tensor& b, double (*combine)(double, double));

}  // namespace opconform::graph
