#pragma once

#include <cstdint>
#include <string>

namespace opconform {

struct Parameter {
  // Three kinds of tensor, then one kind for each other alternative of Value.
  enum class Kind { kData, kIndex, kBytes, kInt, kUnsigned, kFloat, kBool, kString, kList };
  std::string name;
  Kind kind;
  // A tensor's axes, a letter each. The shrinker cuts all axes of one letter together, and leaves a
  // '.' or a digit alone. A digit is the extent itself, '*' stands for any number of axes, and '~'
  // for any number that broadcast. '?' is any number that the op's own rule relates to those. An
  // int with a letter is the extent of that axis.
  std::string axes = {};
  // The letter of the axis that an index tensor's values point into.
  char points_into = 0;
  bool optional = false;
  // The tensor has the first one's axes, but for this one in the place of the axis that is named.
  char along = 0;
  // The one axis that is left if the tensor is a vector.
  char vector_axis = 0;
  // Any axis may be 1, and leading ones may be missing.
  bool broadcasts = false;

  // `axes`, for a tensor of this rank.
  std::string axes_at(int64_t rank) const {
    if (vector_axis != 0 && rank == 1) return {vector_axis};
    return broadcasts && rank < std::ssize(axes) ? axes.substr(axes.size() - rank) : axes;
  }
  bool is_tensor() const { return kind <= Kind::kBytes; }
};

}  // namespace opconform
