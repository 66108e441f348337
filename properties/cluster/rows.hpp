// Rows of a tensor as keys that are equal exactly when the judge takes the rows to be.
#pragma once

#include <string_view>
#include <vector>

#include "reference/contract.hpp"
#include "reference/tensor.hpp"

namespace opconform::cluster {

// Every NaN is one value, as are both zeros, and the subnormals where the contract flushes them.
class Rows {
 public:
  Rows(const Tensor& matrix, const Contract& contract);

  // These rows, each followed by its entry of `column`, which may be the shorter.
  Rows with_column(const std::vector<int64_t>& column) const;

  int64_t size() const { return std::ssize(words_) / width_; }
  std::string_view operator[](int64_t row) const {
    return {reinterpret_cast<const char*>(&words_[row * width_]), width_ * sizeof(int64_t)};
  }

 private:
  explicit Rows(int64_t width) : width_(width) {}

  int64_t width_;
  std::vector<int64_t> words_;
};

// "[1.5, -2]", cut short if long.
std::string row_text(const Tensor& matrix, int64_t row);

}  // namespace opconform::cluster
