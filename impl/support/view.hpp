// A DLPack tensor as the C++ backends see it.
#pragma once

#include <opconform/backend.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace opconform::impl {

// Thrown by a kernel for invalid input, and for a form it does not implement.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw Refusal(message);
}

enum class Type {
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kBool,
  kUInt8,
  kInt32,
  kInt64,
  kInt8,
  kFloat8E4M3,
  kFloat8E5M2,
};
using Shape = std::vector<int64_t>;

Type type_named(std::string_view name);
Type type_of(DLDataType dtype);
const char* name_of(Type type);
DLDataType dl_type(Type type);
inline int64_t size_of(Type type) { return dl_type(type).bits / 8; }
inline bool is_real(Type type) { return type <= Type::kFloat64; }
inline bool is_float8(Type type) { return type >= Type::kFloat8E4M3; }
inline bool is_integer(Type type) { return type >= Type::kUInt8 && type <= Type::kInt8; }
Shape row_major_strides(const Shape& shape);

// Does not own its elements. Strides count elements.
struct View {
  void* data = nullptr;
  Type type = Type::kFloat32;
  Shape shape;
  Shape strides;

  static View of(const DLTensor& tensor);

  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const;
  bool is_row_major() const;
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  // Copies in row-major order, whatever the strides and the type.
  std::vector<double> reals() const;
  std::vector<int64_t> integers() const;
  // Fill a row-major view. Reals round once, to nearest; integers wrap.
  void assign(std::span<const double> values) const;
  void assign(std::span<const int64_t> values) const;
};

// The nearest value of a real type, ties to even.
double round_to(Type type, double value);

}  // namespace opconform::impl
