// Moving the rows of matrices about.
#pragma once

#include "impl/variants/plain/request.hpp"

namespace opconform::impl::variants {

// The positions of an index array, grouped by their value and otherwise in order.
class Buckets {
 public:
  Buckets(std::span<const int64_t> index, int64_t count);
  std::span<const int64_t> operator[](int64_t value) const {
    return {positions_.data() + starts_[value], positions_.data() + starts_[value + 1]};
  }

 private:
  Shape starts_;
  Shape positions_;
};

// Row 0 of edge_index receives, and row 1 sends.
Array receivers(const Request& request);
Array senders(const Request& request);

Array gather_rows(const Array& matrix, const Array& index);
Array transposed(const Array& matrix);

}  // namespace opconform::impl::variants
