// What the variants of the spline ops share.
#pragma once

#include <algorithm>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

Request at_pseudo(Name op, double pseudo, const SplineSizes& sizes = {});
// Edits what the plain model makes of a coordinate.
std::function<void(Model&)> edit_cell(void (*edit)(Cell&, double scale));
// Each row whose first `compared` elements equal those of the row before becomes that row.
template <class T>
void reuse_like_rows(std::vector<T>& values, int64_t width, int64_t compared) {
  for (int64_t start = width; start < std::ssize(values); start += width) {
    const auto row = values.begin() + start;
    if (std::equal(row, row + compared, row - width)) std::copy_n(row - width, width, row);
  }
}

}  // namespace opconform::impl::variants
