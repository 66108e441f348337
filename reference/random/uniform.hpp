// What random_uniform and random_uniform_like ask for. No stream is the right one, so the reference
// gives the distribution and leaves the samples open.
#pragma once

#include "reference/call.hpp"

namespace opconform {

// Independent samples, each uniform on [low, high).
struct Uniform {
  Shape shape;
  DType dtype;
  double low;
  double high;
};

// Throws InvalidInput unless the type is real, both bounds are finite in it, and one of its values
// lies in [low, high). Throws UserError past the limits on a tensor's size.
void validate(const Uniform& uniform);

// Of a call of either op. Validates it.
Uniform uniform_of(const Call& call);

}  // namespace opconform
