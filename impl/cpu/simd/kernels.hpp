// The inner loops that are compiled once for each instruction set. Each build is a module of its
// own that exports only this table, so the linker can never hand one level another's copy of an
// inline function. No pointer need be aligned beyond its element type.
#pragma once

#include <cstdint>

#include "impl/cpu/common/spline_arguments.hpp"

namespace opconform::impl::cpu {

// c[j] += sum over i of a[i] * b[i][j]. Each `block` of terms is summed in order, from zero, and
// then added to c. `stride` counts the elements from one contiguous line of b to the next.
template <class T>
struct VectorProduct {
  const T* a;
  const void* b;
  int64_t stride;
  T* c;
  int64_t depth, block, columns;
};

// Such a product runs at the speed of memory, which long runs of b serve best.
inline constexpr int64_t kVectorColumns = 2048;

// Loops over a run of `n` elements of one storage type, computed in T (float or double).
template <class T>
struct RowKernels {
  void (*widen)(const void* from, T* to, int64_t n);
  void (*narrow)(const T* from, void* to, int64_t n);
  void (*scale)(const void* from, T factor, T* to, int64_t n);
  void (*add_scaled)(const void* from, T factor, T* to, int64_t n);
  T (*dot)(const void* a, const T* b, int64_t n);
  // For a b whose rows are contiguous, and for one whose columns are.
  void (*multiply_by_rows)(const VectorProduct<T>&);
  void (*multiply_by_columns)(const VectorProduct<T>&);
};

inline constexpr int kTileRows = 6;
// In bytes: the widest vector of any level.
inline constexpr int64_t kVectorBytes = 64;
inline constexpr int64_t kLineBytes = 64;

// c[r][j] += sum over i of a[r * a_stride + i] * b[i * b_stride + j].
// Rows of b are readable up to a multiple of kVectorBytes. Rows of c may coincide.
template <class T>
struct Product {
  const T* a;
  int64_t a_stride;
  const T* b;
  int64_t b_stride;
  T* const* c;
  int rows;  // 1 to kTileRows
  int64_t depth, columns;
};

// c[r * columns + j] += sum over i of a[i][r] * b[i * b_stride + j], with b as in a Product.
template <class T>
struct OuterProduct {
  const T* const* a;
  const T* b;
  int64_t b_stride;
  T* c;
  int64_t rows, depth, columns;
};

// Rows of basis and weight_index. With a `slope_axis`, that axis's factor is its derivative in the
// cell's fraction.
template <class T>
struct BasisRows {
  const T* pseudo;
  int64_t edges;
  const SplineAxis* axes;
  int dimensions, degree;
  int slope_axis;  // or -1
  T* basis;
  void* index;  // may be null
  Type index_type;
};

template <class T>
struct SplineKernels {
  void (*multiply)(const Product<T>&);
  void (*outer)(const OuterProduct<T>&);
  void (*basis)(const BasisRows<T>&);
};

// c[r][j] = sum over i of a[r][i] * b[i][j], or c plus that. The columns of b come in panels of
// `panel_width`, and row i of panel p starts at b + p * panel_stride + b_rows[i]. So b may be a
// packed matrix, or the shifted rows of an image. Rows of b are readable up to a whole vector.
template <class T>
struct Block {
  const T* a;
  int64_t a_stride;
  const T* b;
  const int64_t* b_rows;
  int64_t panel_stride;
  T* c;
  int64_t c_stride;
  int64_t rows, depth, columns;
  bool add;
};

// (x - centre) * scale * weight + bias. Where `weights` or `biases` is given, it holds a value for
// each element, which stands in for the single one.
template <class T>
struct Affine {
  T centre = 0, scale = 1, weight = 1, bias = -0.0;
  const T* weights = nullptr;
  const T* biases = nullptr;
};

// Loops over elements that are already in T. `from` and `to` may be the same run.
template <class T>
struct DenseKernels {
  int64_t panel_width;
  void (*multiply)(const Block<T>&);
  // to[j * to_stride + i] = from[i * from_stride + j].
  void (*transpose)(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to,
                    int64_t to_stride);
  // Passes over NaN, and is -inf for no elements.
  T (*largest)(const T* from, int64_t n);
  T (*sum)(const T* from, int64_t n);
  T (*squared_distance)(const T* from, T centre, int64_t n);
  // to = exp(from - shift). Returns the sum of those.
  T (*exponentiate)(const T* from, T shift, T* to, int64_t n);
  void (*affine)(const T* from, const Affine<T>& map, T* to, int64_t n);
};

// An elementwise function over `n` elements of each operand. Only elu reads `alpha`.
using ElementLoop = void (*)(const void* const* operands, void* result, int64_t n, double alpha);

// The float32 functions that have a vector form.
struct FunctionKernels {
  ElementLoop exp, erf, sigmoid, silu, gelu, gelu_tanh;
};

enum class Fold { kSum, kNanSum, kMin, kMax, kCountNonzero };

// Contiguous rows of one storage type. The stride counts elements.
struct Tile {
  const void* data;
  int64_t stride, rows, columns;
};

// Both update accumulators of the type that accumulator_type names.
struct FoldKernels {
  void (*each_row)(const Tile&, void* accumulators);
  void (*each_column)(const Tile&, void* accumulators);
};

inline Type compute_type(Type real) {
  return real == Type::kFloat64 ? Type::kFloat64 : Type::kFloat32;
}

inline Type accumulator_type(Fold fold, Type input) {
  return fold != Fold::kCountNonzero && is_real(input) ? compute_type(input) : Type::kInt64;
}

// A sample is origin + step * (the top 31 bits of a word), held to [first, last].
struct UniformMap {
  double origin, step, first, last;
};

// The words that one call of `philox` makes.
inline constexpr int64_t kPhiloxWords = 2048;

struct Kernels {
  RowKernels<float> (*float_rows)(Type storage);
  RowKernels<double> double_rows;
  SplineKernels<float> float_splines;
  SplineKernels<double> double_splines;
  DenseKernels<float> float_dense;
  DenseKernels<double> double_dense;
  FunctionKernels functions;
  FoldKernels (*folds)(Fold fold, Type input);
  // Philox4x32-10 keyed by `seed`, for the counters from `counter` on, which is a multiple of
  // kPhiloxWords / 4.
  void (*philox)(uint64_t seed, uint64_t counter, uint32_t* words);
  void (*uniform_floats)(const uint32_t* words, UniformMap map, float* samples, int64_t n);
};

}  // namespace opconform::impl::cpu

extern "C" __attribute__((visibility("default"))) const opconform::impl::cpu::Kernels*
opconform_cpu_kernels();
