// The bounds of all values of a graph, worked out one node after another.
#pragma once

#include "reference/graph/bounded.hpp"
#include "reference/graph/program.hpp"

namespace opconform::graph {

class Bounds {
 public:
  explicit Bounds(Contract contract) : contract_(std::move(contract)) {}
  // These three throw InvalidInput if a node's call is invalid, or could be.
  Bounds(const Program& program, Contract contract);
  void add(const Node& node);
  const Bounded& operator[](const std::string& name) const;
  void add_leaf(const std::string& name, const Tensor& tensor);

  Forms forms() const;

 private:
  Contract contract_;
  std::map<std::string, Bounded> values_;
};

}  // namespace opconform::graph
