// --model: the checks that a user's ONNX model calls for. docs/reference/models.md describes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "properties/table/op.hpp"

namespace opconform::model {

// In a check's tally, this comes before the origin of a chain that proved nothing, or not all of
// it.
constexpr std::string_view kUnjudgedChain = "unjudged: ";

// The check of one op in one type.
struct Part {
  std::string op;
  DType dtype;
  CheckKind kind;
  std::vector<std::string> nodes;  // the names of the model's nodes that it covers
  bool is_of_chains;
};

// Nodes of one op type that are not checked, for one reason.
struct Gap {
  std::string op_type;
  std::string reason;
  std::vector<std::string> nodes;
};

struct Model {
  std::vector<Part> parts;
  std::vector<Gap> gaps;
  int64_t checked = 0;  // nodes
  int64_t calls = 0;    // that differ, among those nodes
  int64_t chains = 0;   // that differ
  // The nodes that compute only shapes or constants, or nothing, counted by op type.
  std::map<std::string, int64_t> idle;
  // The nodes that are checked, but not together with each node whose result they read.
  std::vector<std::string> unlinked;
  uint32_t digest = 0;  // of all that decides the cases
};

// Of an ONNX file's bytes, with its open extents bound by name. Throws UserError.
Model model_from(const std::string& bytes, const std::map<std::string, int64_t>& dims);

}  // namespace opconform::model
