#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/dtype.hpp"

namespace opconform {

using Shape = std::vector<int64_t>;

constexpr int64_t kMaxRank = 16;
constexpr int64_t kMaxElements = int64_t{1} << 26;

// Throws UserError for a negative extent, or past kMaxRank or kMaxElements.
int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);
// The position of a row-major element.
Shape unravel(int64_t flat, const Shape& shape);
// "[2, 3]"
std::string to_string(const Shape& shape);

// Where a tensor's elements lie in the buffer that a backend is shown, counted in elements.
struct Layout {
  Shape strides;       // 0 broadcasts, and a negative one reverses
  int64_t offset = 0;  // of the first element
  bool operator==(const Layout&) const = default;
};

// The length of the buffer that a layout describes. Throws UserError for a layout of another rank,
// that reaches before its buffer, or that spans more than kMaxElements.
int64_t places_spanned(const Shape& shape, const Layout& layout);

// Always holds its elements in row-major order. A layout changes only how a backend is shown them,
// so no reference or judge deals with strides.
class Tensor {
 public:
  Tensor() : Tensor(DType::kFloat32, {0}) {}
  // Filled with zeros.
  Tensor(DType dtype, Shape shape);
  // Reals round to nearest, integers wrap, and a bool is `value != 0`.
  static Tensor of_reals(DType dtype, Shape shape, const std::vector<double>& values);
  static Tensor of_integers(DType dtype, Shape shape, const std::vector<int64_t>& values);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t rank() const { return std::ssize(shape_); }
  int64_t extent(int64_t axis) const { return shape_.at(axis); }
  int64_t size() const { return size_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes() { return bytes_; }

  // Exact, except for an int64 beyond 2^53.
  double real(int64_t flat) const;
  std::vector<double> reals() const;
  // For bool and integer types. A bool gives its byte, so that a backend's 2 is seen.
  int64_t integer(int64_t flat) const;
  std::vector<int64_t> integers() const;
  // The same for a run of elements.
  void read(int64_t first, std::span<double> values) const;
  void read(int64_t first, std::span<int64_t> values) const;
  void write(int64_t first, std::span<const double> values);
  void write(int64_t first, std::span<const int64_t> values);
  void set_real(int64_t flat, double value);
  void set_integer(int64_t flat, int64_t value);

  const std::optional<Layout>& layout() const { return layout_; }
  // Elements that share a place take one value: the last of them. Throws as places_spanned does.
  void set_layout(std::optional<Layout> layout);
  // The two kinds of view that need `any_strides`. Axes overlap if their strides do not nest, as in
  // sliding windows; a broadcast is no overlap.
  bool is_reversed() const;
  bool overlaps() const;
  // The buffer that the layout describes, with `filler` in the bytes of unused places.
  std::vector<std::byte> laid_out(std::byte filler) const;

  // The results below have no layout.
  Tensor as(DType dtype) const;
  Tensor reshaped(Shape shape) const;
  Tensor take(int64_t axis, const std::vector<int64_t>& positions) const;

  // Bit for bit.
  bool has_bits_of(const Tensor& other) const;
  bool operator==(const Tensor& other) const {
    return dtype_ == other.dtype_ && shape_ == other.shape_ && layout_ == other.layout_ &&
           has_bits_of(other);
  }

 private:
  DType dtype_;
  Shape shape_;
  int64_t size_;
  std::vector<std::byte> bytes_;
  std::optional<Layout> layout_;
};

}  // namespace opconform
