// One instruction set's module. A single translation unit, so that Eigen is parsed once a level.
#include "impl/cpu/simd/basis.hpp"
#include "impl/cpu/simd/dense.hpp"
#include "impl/cpu/simd/folds.hpp"
#include "impl/cpu/simd/functions.hpp"
#include "impl/cpu/simd/philox.hpp"
#include "impl/cpu/simd/product.hpp"
#include "impl/cpu/simd/rows.hpp"

const opconform::impl::cpu::Kernels* opconform_cpu_kernels() {
  using namespace opconform::impl::cpu;
  static constexpr Kernels kKernels{
      .float_rows = float_rows,
      .double_rows = RowLoops<double>::kTable,
      .float_splines = {multiply<float>, outer<float>, basis<float>},
      .double_splines = {multiply<double>, outer<double>, basis<double>},
      .float_dense = kDenseKernels<float>,
      .double_dense = kDenseKernels<double>,
      .functions = kFunctionKernels,
      .folds = folds,
      .philox = philox,
      .uniform_floats = uniform_floats};
  return &kKernels;
}
