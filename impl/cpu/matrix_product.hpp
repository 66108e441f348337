// Products of matrices of any floating-point type and strides, computed in float or double. Every
// path sums a result's terms in one order, so its bits depend on neither the other rows nor the
// strides.
#pragma once

#include <vector>

#include "impl/cpu/common/product_arguments.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {

// Strides count elements.
struct Matrix {
  const std::byte* data;
  Type type;
  int64_t rows, columns, row_stride, column_stride;

  // The last two axes of a view, at a row-major position among the others.
  static Matrix of(const View& view, int64_t batch);
  Matrix part(int64_t row, int64_t row_count, int64_t column, int64_t column_count) const;
  Matrix transposed() const { return {data, type, columns, rows, column_stride, row_stride}; }
};

// One thread's working memory for products.
template <class T>
class Multiplier {
 public:
  // The right operand of a product, in the panels that the kernel reads.
  struct Packed {
    Scratch memory;
    const T* panels;
    int64_t panel_stride;
  };

  explicit Multiplier(const Machine& machine) : machine_(machine) {}

  void widen(const Matrix& from, T* to, int64_t to_stride);
  void pack(const Matrix& b, Packed& packed);
  // c = a * b, or c plus that. It uses the first a.columns rows and `columns` columns of b.
  void multiply(const Matrix& a, const Packed& b, int64_t columns, T* c, int64_t c_stride,
                bool add);
  // Likewise for a whole b, which it packs a block at a time. The depth is not 0.
  void multiply(const Matrix& a, const Matrix& b, T* c, int64_t c_stride, bool add);

 private:
  void multiply_vector(const Matrix& vector, const Matrix& b, T* c, bool add);

  const Machine& machine_;
  Scratch gathered_, turned_, left_;
  Packed right_;
  std::vector<int64_t> panel_rows_;
};

// Fills a row-major result, whose compute type is that of the operands, on the machine's threads.
void multiply(const Machine& machine, ProductArguments product, const View& result);

}  // namespace opconform::impl::cpu
