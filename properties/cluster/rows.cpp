#include "properties/cluster/rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/explain/describe.hpp"

namespace opconform::cluster {

Rows::Rows(const Tensor& matrix, const Contract& contract) : width_(matrix.extent(1)) {
  const Format& format = format_of(matrix.dtype());
  const double smallest =
      contract.flushes(matrix.dtype()) ? format.smallest_normal : format.smallest_subnormal;
  words_.reserve(matrix.size());
  for (const double value : matrix.reals()) {
    const double kept = std::abs(value) < smallest ? 0 : value;
    words_.push_back(std::isnan(value) ? -1 : std::bit_cast<int64_t>(kept));
  }
}

Rows Rows::with_column(const std::vector<int64_t>& column) const {
  Rows wider(width_ + 1);
  wider.words_.resize(column.size() * wider.width_);
  auto target = wider.words_.begin();
  for (size_t row = 0; row < column.size(); ++row) {
    target = std::copy_n(&words_[row * width_], width_, target);
    *target++ = column[row];
  }
  return wider;
}

std::string row_text(const Tensor& matrix, int64_t row) {
  constexpr int64_t kShown = 4;
  const int64_t width = matrix.extent(1);
  std::string text;
  for (int64_t column = 0; column < std::min(width, kShown); ++column) {
    text += (column == 0 ? "" : ", ") + element_text(matrix, row * width + column);
  }
  return "[" + text + (width > kShown ? ", ...]" : "]");
}

}  // namespace opconform::cluster
