// A large call's tensors, each as a list of which block of the model's stands where.
#pragma once

#include "properties/large/recipe.hpp"

namespace opconform::large {

// In row-major order, block i of the large tensor is block keys[i] of the model's.
struct Tiling {
  DType dtype;
  Shape shape;
  int64_t block;  // its elements
  std::vector<uint8_t> keys;

  int64_t size() const { return block * std::ssize(keys); }
  int64_t bytes() const { return size() * size_of(dtype); }
  int64_t place_in_model(int64_t flat) const { return keys[flat / block] * block + flat % block; }
};

struct Expansion {
  // `call` has the recipe and the model's arguments.
  Expansion(const Recipe& recipe, Call call);
  explicit Expansion(const Call& call) : Expansion(Recipe::of(call), call) {}

  Recipe recipe;
  std::vector<uint8_t> order;  // the model's part at each place along a tiled axis
  Call sent;                   // as the backend gets it, but for the arguments in `inputs`
  std::map<std::string, Tiling> inputs;
  std::vector<Tiling> results;  // one that does not grow is a single block

  // Of the tensors that grow, and all the results.
  int64_t bytes() const;
  int64_t most_elements() const;
};

// For a failure's lines: "float16 [43374, 50304]", or nothing if the argument does not grow.
std::optional<std::string> argument_text(const Call& call, const std::string& name);
// From the model's "n" and "elements", which waivers ask about, to the large call's.
void raise_sizes(const Call& call, std::map<std::string, int64_t>& sizes);
// "elements > 2^32"
std::string reach_of(const Call& call);

}  // namespace opconform::large
