// What the ops run on: one instruction set's kernels, and some threads.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "impl/cpu/simd/kernels.hpp"
#include "impl/support/backend.hpp"

namespace opconform::impl::cpu {

class Machine {
 public:
  // Reads the options `isa` and `threads`, and throws if any option is wrong.
  explicit Machine(const Options& options);

  const std::string& isa() const { return isa_; }
  const Kernels& kernels() const { return *kernels_; }

  template <class T>
  RowKernels<T> rows(Type storage) const {
    if constexpr (std::is_same_v<T, double>) {
      return kernels_->double_rows;
    } else {
      return kernels_->float_rows(storage);
    }
  }

  template <class T>
  const SplineKernels<T>& splines() const {
    if constexpr (std::is_same_v<T, double>) {
      return kernels_->double_splines;
    } else {
      return kernels_->float_splines;
    }
  }

  template <class T>
  const DenseKernels<T>& dense() const {
    if constexpr (std::is_same_v<T, double>) {
      return kernels_->double_dense;
    } else {
      return kernels_->float_dense;
    }
  }

  // How many threads a call of about this length is worth. A small one stays on the calling thread.
  int64_t threads_for(double nanoseconds) const;

  // Runs task(0) to task(count - 1), in any order. No op lets the number of threads decide how it
  // splits a sum, so results do not depend on it. `nanoseconds` is a rough total.
  void parallel_for(int64_t count, double nanoseconds,
                    const std::function<void(int64_t)>& task) const;

  // Likewise, for task(first, end) over [0, size) in ranges of `grain`.
  void parallel_ranges(int64_t size, int64_t grain, double nanoseconds,
                       const std::function<void(int64_t, int64_t)>& task) const;

 private:
  std::string isa_;
  int64_t threads_;
  std::shared_ptr<void> module_;
  const Kernels* kernels_;
};

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace opconform::impl::cpu
