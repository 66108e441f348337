// What an op tells `probe` of itself: the calls that make it show its arithmetic.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reference/call.hpp"

namespace opconform {

// A way to make an op add up chosen numbers, with every other factor equal to 1.
struct Adder {
  std::string along;  // the axis that is summed, in words
  // Given [sums, terms], a call whose first output begins with the sums.
  Call (*call)(const std::string& op, const Tensor& terms);
};

// Each member is optional.
struct Probing {
  std::vector<Adder> adders;
  bool averages = false;  // it divides each sum by its count
  bool multiplies = false;
  bool stores_midway = false;  // so its own roundings hide those of its arithmetic
  // Given a vector, a call that takes a `dtype`, and whose one result is zero only if the vector
  // is.
  Call (*folds)(const std::string& op, const Tensor& x) = nullptr;
  // A call for `size` uniform samples.
  Call (*draws)(const std::string& op, DType dtype, int64_t size, double low, double high,
                uint64_t seed) = nullptr;
};

Tensor transposed(const Tensor& matrix);

std::shared_ptr<const Probing> spline_probing(const std::string& op);
std::shared_ptr<const Probing> reduction_probing(const std::string& op);

}  // namespace opconform
