#include "impl/support/view.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <type_traits>

namespace opconform::impl {
namespace {

struct TypeRow {
  const char* name;
  DLDataType dl;
};

constexpr std::array<TypeRow, 11> kTypes{{{"float16", {kDLFloat, 16, 1}},
                                          {"bfloat16", {kDLBfloat, 16, 1}},
                                          {"float32", {kDLFloat, 32, 1}},
                                          {"float64", {kDLFloat, 64, 1}},
                                          {"bool", {OPCONFORM_DL_BOOL, 8, 1}},
                                          {"uint8", {kDLUInt, 8, 1}},
                                          {"int32", {kDLInt, 32, 1}},
                                          {"int64", {kDLInt, 64, 1}},
                                          {"int8", {kDLInt, 8, 1}},
                                          {"float8_e4m3fn", {OPCONFORM_DL_FLOAT8_E4M3FN, 8, 1}},
                                          {"float8_e5m2", {OPCONFORM_DL_FLOAT8_E5M2, 8, 1}}}};

// kTop is the code of the largest finite value. The next is infinity in e5m2, and NaN in e4m3fn.
template <int kFractionBits, int kTop>
struct Float8 {
  static constexpr int kLeastExponent = 2 - (1 << (6 - kFractionBits));
  static constexpr int kNan = 0x7f;
  static constexpr bool kHasInfinity = kTop + 1 != kNan;

  Float8() = default;
  explicit Float8(float value) {
    int code = std::isnan(value) ? kNan : kTop + 1;
    if (std::isfinite(value)) {
      const int exponent = std::max(std::ilogb(value), kLeastExponent);
      const float steps = std::rint(std::ldexp(std::abs(value), kFractionBits - exponent));
      code =
          std::min(code, ((exponent - kLeastExponent) << kFractionBits) + static_cast<int>(steps));
    }
    bits = code | (std::signbit(value) ? 0x80 : 0);
  }
  explicit operator float() const {
    const int code = bits & 0x7f;
    const int binade = std::max((code >> kFractionBits) - 1, 0);
    float magnitude = std::ldexp(static_cast<float>(code - (binade << kFractionBits)),
                                 binade + kLeastExponent - kFractionBits);
    if (code > kTop) magnitude = kHasInfinity && code == kTop + 1 ? INFINITY : NAN;
    return bits == code ? magnitude : -magnitude;
  }

  uint8_t bits = 0;
};

template <class Visitor>
void with_element_type(Type type, Visitor visit) {
  switch (type) {
    case Type::kFloat16:
      return visit(Eigen::half{});
    case Type::kBFloat16:
      return visit(Eigen::bfloat16{});
    case Type::kFloat32:
      return visit(float{});
    case Type::kFloat64:
      return visit(double{});
    case Type::kBool:
      return visit(bool{});
    case Type::kUInt8:
      return visit(uint8_t{});
    case Type::kInt32:
      return visit(int32_t{});
    case Type::kInt64:
      return visit(int64_t{});
    case Type::kInt8:
      return visit(int8_t{});
    case Type::kFloat8E4M3:
      return visit(Float8<3, 0x7e>{});
    case Type::kFloat8E5M2:
      return visit(Float8<2, 0x7b>{});
  }
}

// Rounds to odd, so that a second rounding to 16 or 8 bits gives what a single one would.
float sticky_float(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  auto bits = std::bit_cast<uint32_t>(nearest);
  if (std::abs(nearest) > std::abs(value)) --bits;
  return std::bit_cast<float>(bits | 1U);
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_class_v<To>) {
    return To(sticky_float(static_cast<double>(value)));
  } else if constexpr (std::is_class_v<From>) {
    return static_cast<To>(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class To>
std::vector<To> gather(const View& view) {
  std::vector<To> values(view.size());
  with_element_type(view.type, [&]<class T>(T) {
    const T* source = view.as<T>();
    if (view.is_row_major()) {
      std::transform(source, source + values.size(), values.begin(), convert<To, T>);
      return;
    }
    Shape position(view.shape.size());
    int64_t offset = 0;
    for (To& value : values) {
      value = convert<To>(source[offset]);
      for (int64_t axis = view.rank() - 1; axis >= 0; --axis) {
        offset += view.strides[axis];
        if (++position[axis] < view.shape[axis]) break;
        offset -= view.strides[axis] * view.shape[axis];
        position[axis] = 0;
      }
    }
  });
  return values;
}

template <class From>
void store(const View& view, std::span<const From> values) {
  if (std::ssize(values) != view.size()) throw std::logic_error("assign: sizes differ");
  with_element_type(view.type, [&]<class T>(T) {
    std::transform(values.begin(), values.end(), view.as<T>(), convert<T, From>);
  });
}

}  // namespace

Type type_named(std::string_view name) {
  const auto* row = std::ranges::find(kTypes, name, &TypeRow::name);
  if (row == kTypes.end()) throw Refusal("unknown dtype " + std::string(name));
  return static_cast<Type>(row - kTypes.begin());
}

Type type_of(DLDataType dtype) {
  const auto* row = std::ranges::find_if(kTypes, [&](const TypeRow& candidate) {
    return candidate.dl.code == dtype.code && candidate.dl.bits == dtype.bits && dtype.lanes == 1;
  });
  if (row == kTypes.end()) throw Unsupported("unknown DLPack type");
  return static_cast<Type>(row - kTypes.begin());
}

const char* name_of(Type type) { return kTypes[static_cast<size_t>(type)].name; }

DLDataType dl_type(Type type) { return kTypes[static_cast<size_t>(type)].dl; }

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies<>());
  return strides;
}

View View::of(const DLTensor& tensor) {
  return {tensor.data, type_of(tensor.dtype), Shape(tensor.shape, tensor.shape + tensor.ndim),
          Shape(tensor.strides, tensor.strides + tensor.ndim)};
}

int64_t View::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

bool View::is_row_major() const {
  int64_t expected = 1;
  for (int64_t axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return size() == 0;
    expected *= shape[axis];
  }
  return true;
}

std::vector<double> View::reals() const { return gather<double>(*this); }
std::vector<int64_t> View::integers() const { return gather<int64_t>(*this); }
void View::assign(std::span<const double> values) const { store(*this, values); }
void View::assign(std::span<const int64_t> values) const { store(*this, values); }

double round_to(Type type, double value) {
  with_element_type(type, [&]<class T>(T) { value = convert<double>(convert<T>(value)); });
  return value;
}

}  // namespace opconform::impl
