// Row-major tensors, and the copies that make them from any view.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "impl/cpu/machine.hpp"
#include "impl/support/local_call.hpp"

namespace opconform::impl::cpu {

template <class T>
inline constexpr Type kTypeOf = std::is_same_v<T, double> ? Type::kFloat64 : Type::kFloat32;

// Row-major. It borrows the elements of a view that already is, and otherwise owns a copy.
class Dense : public View {
 public:
  explicit Dense(const View& view);
  // Not initialized.
  Dense(Type element_type, const Shape& extents);

  template <class T>
  std::span<T> elements() const {
    return {as<T>(), static_cast<size_t>(size())};
  }
  std::byte* at(int64_t offset) const { return as<std::byte>() + offset * size_of(type); }

 private:
  std::shared_ptr<void> storage_;
};

// Shapes and types must be equal.
void copy_elements(const View& from, const View& to);

// Axis i of the result is axis order[i] of the view.
View permuted(const View& view, const Shape& order);

// A floating-point view in its compute type T.
template <class T>
Dense widened(const Machine& machine, const View& view);

// Where to compute a floating-point result in T: the result itself, unless it is 16-bit.
template <class T>
Dense staging_for(const View& result) {
  return result.type == kTypeOf<T> ? Dense(result) : Dense(kTypeOf<T>, result.shape);
}

// Rounds what was computed into the row-major result, unless it is there already.
template <class T>
void round_into(const Machine& machine, const Dense& staged, const View& result) {
  if (staged.data == result.data) return;
  machine.rows<T>(result.type).narrow(staged.as<T>(), result.data, result.size());
}

// A copy in int32, after checking that every index is in [0, limit).
Dense checked_indices(const char* name, const View& indices, int64_t limit);

}  // namespace opconform::impl::cpu
