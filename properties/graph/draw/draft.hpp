// A graph as it is drawn. Each node is bounded as it is added, and is kept only if that leaves the
// judge something to say.
#pragma once

#include "properties/graph/draw/numbers.hpp"
#include "reference/graph/bounds.hpp"

namespace opconform::graph {

constexpr size_t kMostDrawnNodes = 12;

class Draft {
 public:
  explicit Draft(Draw& draw) : draw(draw), bounds_(draw.setting.contract) {}

  // A new input while there is an argument left for one, and else a constant.
  std::string input(Tensor tensor);
  std::string input(DType dtype, const Shape& shape);
  std::string constant(Tensor tensor);
  std::string number(double value, const std::string& like);
  // A constant, a new input, or a value that is there already.
  std::string operand(DType dtype, const Shape& shape, Numbers sort);

  // Gives the name of its result. Throws InvalidInput, and then adds nothing.
  std::string add(Node node);
  std::string add(const std::string& op, const Names& tensors, Attributes attributes = {}) {
    return add(node_of(op, tensors, std::move(attributes)));
  }

  const Form& operator[](const std::string& name) const { return forms_.at(name); }
  const std::vector<Node>& nodes() const { return program_.nodes; }
  // Its outputs are the results that no node reads, and at times others.
  Program finished();

  Draw& draw;
  Numbers numbers = Numbers::kWhole;
  bool has_specials = false;
  bool must_be_exact = false;

 private:
  void require_sharp(const Bounded& value) const;

  Program program_;
  Bounds bounds_;
  Forms forms_;
};

}  // namespace opconform::graph
