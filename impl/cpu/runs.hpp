// Tensors a run at a time, widened on the way in and rounded on the way out.
#pragma once

#include <cstddef>
#include <memory>

#include "impl/cpu/dense.hpp"

namespace opconform::impl::cpu {

// Working memory that only grows. It is aligned for any vector, and not initialized.
class Scratch {
 public:
  // What it held before is lost.
  template <class T>
  T* take(int64_t count) {
    return static_cast<T*>(take_bytes(count * int64_t{sizeof(T)}));
  }

 private:
  void* take_bytes(int64_t bytes);

  std::unique_ptr<std::byte[]> memory_;
  int64_t bytes_ = -1;
};

// Reads runs of any view's elements, counted in row-major order. A run lasts until the next read.
class Reader {
 public:
  Reader(const Machine& machine, const View& view);

  const void* stored(int64_t first, int64_t count);
  // T is the compute type of a floating-point view, and int64_t for an integer or bool one.
  template <class T>
  const T* wide(int64_t first, int64_t count);

 private:
  const Machine& machine_;
  View view_;
  Scratch stored_, wide_;
};

// Fills runs of a row-major result from T: compute into what `open` returns, then call `close`.
class Writer {
 public:
  Writer(const Machine& machine, const View& result);

  template <class T>
  T* open(int64_t first, int64_t count);
  template <class T>
  void close();

 private:
  const Machine& machine_;
  std::byte* data_;
  Type type_;
  Scratch staged_;
  int64_t first_ = 0, count_ = 0;
};

// Asks the cache for the start of a run, so that memory is busy while the core computes. The
// hardware follows a long run by itself.
void prefetch(const void* run, int64_t bytes);

}  // namespace opconform::impl::cpu
