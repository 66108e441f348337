// Turns the nodes of an ONNX graph or function into ours, and finds the form of each value.
#pragma once

#include "properties/model/import/values.hpp"

namespace opconform::model {

// The extents that a model leaves open, by name.
using Dims = std::map<std::string, int64_t>;

// What became of one ONNX node.
struct Source {
  std::string name;
  std::string op_type;
  bool has_nodes = false;     // if not, and it is checked, it computes only shapes or constants
  std::string why_unchecked;  // empty if it is checked
};

// A call of one of the file's functions, all of whose inputs have known forms.
struct Use {
  const OnnxFunction* function;
  Names inputs;
  Attributes attributes;
};

struct Import {
  Values values;
  std::vector<Source> sources;
  std::vector<size_t> source_of;  // for each of the values' nodes
  std::vector<Use> uses;
  Names outputs;  // an empty name for one whose form is not known
};

// The open extents of the graph's inputs, in order.
Names open_extents(const OnnxFile& file);

// `dims` binds each of those. Both throw UserError for a malformed file, or one past the limits.
Import import_graph(const OnnxFile& file, const Dims& dims);
// `values` has the inputs.
Import import_function(const OnnxFile& file, const Use& use, Values values);

}  // namespace opconform::model
