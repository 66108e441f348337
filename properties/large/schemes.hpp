// The large calls that there are. Each is a small call, its model, whose parts are repeated.
#pragma once

#include <map>

#include "properties/generate/draw.hpp"

namespace opconform::large {

// A model's tiled axes are cut into this many equal parts.
constexpr int64_t kParts = 7;

// How the large call follows from its model, and so what its results must be.
enum class Form {
  kRepeated,  // each part of an input gives the same part of each result
  kReversed,  // the same, with the parts of the result in the opposite order
  kLookUp,    // each index is moved to a copy of its part, so the result is the model's
  kNeedles,   // the first part changes nothing and fills the tensor; the others come once each
  kPosition,  // needles, with a result that is a place in the tensor
  kTotal,     // the result is the sum of each part's own, an integer
  kSamples,   // nothing is tiled but the argument `shape`, and each sample has the same range
};

struct Model {
  struct Result {
    DType dtype;  // int64 stands for the index type
    Shape shape;
  };
  std::vector<Value> arguments;
  std::vector<Result> results;
};

struct Scheme {
  std::string op;
  std::string name;
  Form form;
  // The arguments that grow, and along which axis.
  std::map<std::string, int> tiled;
  std::function<Model(DType, Stream&)> model;
  int result_axis = 0;
  // Optional: the type of its result, which the backend must have.
  std::optional<DType> converts_to = {};
  // Optional: a number of parts that is also sent, though it passes no power of two.
  int64_t known_parts = 0;
  // Its indices or its result would not fit in int32.
  bool needs_int64 = false;

  bool takes(DType dtype) const;
};

const std::vector<Scheme>& schemes();

// Those that have large cases, narrowest first.
const std::vector<DType>& types();

}  // namespace opconform::large
