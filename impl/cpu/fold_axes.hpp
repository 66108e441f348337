// Folds any set of axes of any view, reading its memory in address order.
#pragma once

#include "impl/cpu/dense.hpp"

namespace opconform::impl::cpu {

// One accumulator, of accumulator_type(fold, x.type), for each position of the axes that are not
// `reduced`, in row-major order.
Dense fold_axes(const Machine& machine, Fold fold, const View& x, const std::vector<bool>& reduced);

}  // namespace opconform::impl::cpu
