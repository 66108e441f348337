// The sorts of input for ops whose elements count one by one, in exponentials or in moments.
#pragma once

#include "properties/generate/values/folds.hpp"

namespace opconform::builder {

std::vector<Sort> element_sorts(DType dtype);
std::vector<Sort> exponential_sorts();
std::vector<Sort> moment_sorts();

// Of either sign, with every bit random, and an exponent between these two.
inline double signed_real(Stream& random, int least, int greatest) {
  const double magnitude = 1 + random.unit();
  return shifted(magnitude * random.sign(), static_cast<int>(random.integer(least, greatest)));
}
// On or beside a tie of a rounding to some narrower type, with this exponent.
double near_tie(Stream& random, DType real, int exponent);
int64_t integer_near_tie(Stream& random, DType integer);

}  // namespace opconform::builder
