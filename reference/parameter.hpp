#pragma once

#include <string>

namespace opconform {

struct Parameter {
  // Three kinds of tensor, then one kind for each other alternative of Value.
  enum class Kind { kData, kIndex, kBytes, kInt, kUnsigned, kFloat, kBool, kString, kList };
  std::string name;
  Kind kind;
  // A tensor's axes, a letter each. The shrinker cuts all axes of one letter together, and leaves a
  // '.' or a digit alone. A digit is the extent itself, '*' stands for any number of axes, and '~'
  // for any number that broadcast. An int with a letter is the extent of that axis.
  std::string axes = {};
  // The letter of the axis that an index tensor's values point into.
  char points_into = 0;
  bool optional = false;

  bool is_tensor() const { return kind <= Kind::kBytes; }
};

}  // namespace opconform
