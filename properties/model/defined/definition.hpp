// A function of a user's ONNX file, with the calls of it that are known to be valid.
#pragma once

#include <memory>

#include "properties/model/import/import.hpp"

namespace opconform::model {

// A valid call, without its values.
struct Example {
  std::vector<Form> inputs;
  std::map<size_t, Tensor> fixed;  // the integer constants among them
  Attributes attributes;
  // Extents that may change, in sets whose members must keep their ratios.
  std::vector<IntList> free_extents = {};

  // With its data, which are of the type `from`, of another type.
  Example in(DType from, DType to) const;
};

class Definition {
 public:
  // `graph` is the file's, whose calls of the function are examples. Without any, it looks for
  // shapes that the body takes. Throws UserError.
  Definition(std::shared_ptr<const OnnxFile> file, const OnnxFunction& function,
             const Import& graph);

  // Its leaves are those of the body. The inputs' names are in `program.inputs`. Throws
  // InvalidInput, or UserError past the limits of an op.
  struct Instance {
    graph::Program program;
    Forms forms;
    bool splits_unevenly;
  };
  Instance instance(const Example& example) const;
  bool takes(const Example& example) const;

  const OnnxFunction& function;
  std::vector<Example> examples;
  DType data = DType::kFloat32;  // in the examples
  bool is_called = false;        // by the file's graph

 private:
  void add_examples(const Import& graph);
  Attributes completed(Attributes attributes) const;
  Example guessed_example() const;
  std::vector<IntList> free_extents_of(const Example& example) const;

  std::shared_ptr<const OnnxFile> file_;
  bool splits_evenly_ = false;  // in each example, so that a kernel may count on it
};

// With each extent of the set multiplied by `unit`, and divided by their greatest common divisor.
// The extents are found in `original`.
void rescale(Example& example, const Example& original, const IntList& extents, int64_t unit);

}  // namespace opconform::model
