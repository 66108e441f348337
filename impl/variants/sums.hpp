// Witnesses that make any op which sums add the same terms.
#pragma once

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

// A call in which some result is the sum of these terms, or that sum times a power of two.
Request summing(Name op, Type type, const std::vector<double>& terms, int64_t count = 0);
std::function<Witness(Name)> sum_of(Type type, const std::vector<double>& terms, int64_t count = 0);

}  // namespace opconform::impl::variants
