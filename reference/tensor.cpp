#include "reference/tensor.hpp"

#include <algorithm>
#include <boost/integer.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cstring>
#include <functional>
#include <numeric>

#include "reference/errors.hpp"

namespace opconform {
namespace {

// Each codec reads and writes one element type.
template <class T>
struct Plain {
  using Stored = T;
  static T decode(T stored) { return stored; }
  static T encode(double value) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<int64_t>(value));
    } else {
      return static_cast<T>(value);
    }
  }
  static T encode(int64_t value) { return static_cast<T>(value); }
};

struct Boolean : Plain<uint8_t> {
  static uint8_t encode(auto value) { return value != 0 ? 1 : 0; }
};

template <DType kType>
struct Sixteen {
  using Stored = uint16_t;
  double decode(uint16_t bits) const { return table[bits]; }
  static uint16_t encode(double value) { return encode_16(kType, value); }
  static uint16_t encode(int64_t value) {
    return encode(round_to(kType, static_cast<Wide>(value), Direction::kNearest));
  }

  static const float* all_values() {
    static const std::vector<float> all = [] {
      std::vector<float> values;
      for (int i = 0; i <= UINT16_MAX; ++i)
        values.push_back(static_cast<float>(decode_16(kType, i)));
      return values;
    }();
    return all.data();
  }
  const float* table = all_values();
};

template <DType kType>
struct Eight {
  using Stored = uint8_t;
  static double decode(uint8_t bits) { return decode_8(kType, bits); }
  // Every integer within the range is exact as a double.
  static uint8_t encode(auto value) { return encode_8(kType, static_cast<double>(value)); }
};

template <DType kType>
auto codec_of() {
  constexpr TypeRow kRow = row_of(kType);
  if constexpr (kRow.type_class == TypeClass::kBool) {
    return Boolean{};
  } else if constexpr (is_real(kType) && kRow.size == 2) {
    return Sixteen<kType>{};
  } else if constexpr (is_float8(kType)) {
    return Eight<kType>{};
  } else if constexpr (is_real(kType)) {
    return Plain<std::conditional_t<kRow.size == 4, float, double>>{};
  } else {
    using Integer = typename boost::int_t<8 * kRow.size>::exact;
    return Plain<std::conditional_t<kRow.type_class == TypeClass::kSigned, Integer,
                                    std::make_unsigned_t<Integer>>>{};
  }
}

template <class Visitor>
void with_codec(DType dtype, Visitor visit) {
  boost::mp11::mp_with_index<kTypeTable.size()>(
      static_cast<size_t>(dtype), [&](auto row) { visit(codec_of<kTypeTable[row].dtype>()); });
}

template <class Number>
void decode_run(const Tensor& tensor, int64_t first, std::span<Number> values) {
  with_codec(tensor.dtype(), [&]<class Codec>(Codec codec) {
    typename Codec::Stored stored;
    const std::byte* source = tensor.bytes().data() + first * sizeof stored;
    for (Number& value : values) {
      std::memcpy(&stored, source, sizeof stored);
      value = static_cast<Number>(codec.decode(stored));
      source += sizeof stored;
    }
  });
}

template <class Number>
void encode_run(Tensor& tensor, int64_t first, std::span<const Number> values) {
  with_codec(tensor.dtype(), [&]<class Codec>(Codec) {
    std::byte* target = tensor.bytes().data() + first * sizeof(typename Codec::Stored);
    for (const Number value : values) {
      const typename Codec::Stored stored = Codec::encode(value);
      std::memcpy(target, &stored, sizeof stored);
      target += sizeof stored;
    }
  });
}

template <class Number>
Tensor filled(DType dtype, Shape shape, const std::vector<Number>& values) {
  Tensor tensor(dtype, std::move(shape));
  if (tensor.size() != std::ssize(values)) {
    throw std::logic_error(
        fmt::format("{} values for shape {}", values.size(), to_string(tensor.shape())));
  }
  encode_run<Number>(tensor, 0, values);
  return tensor;
}

// Calls visit(row-major index, place in the buffer) for each element.
template <class Visitor>
void for_each_place(const Tensor& tensor, const Layout& layout, Visitor visit) {
  const int64_t run = tensor.rank() == 0 ? 1 : tensor.shape().back();
  const int64_t step = tensor.rank() == 0 ? 0 : layout.strides.back();
  Shape position(tensor.rank());
  int64_t place = layout.offset;
  for (int64_t flat = 0; flat < tensor.size(); flat += run) {
    for (int64_t i = 0; i < run; ++i) visit(flat + i, place + i * step);
    for (int64_t axis = tensor.rank() - 2; axis >= 0; --axis) {
      place += layout.strides[axis];
      if (++position[axis] < tensor.shape()[axis]) break;
      place -= layout.strides[axis] * position[axis];
      position[axis] = 0;
    }
  }
}

bool shares_places(const Tensor& tensor) {
  return std::ranges::count(tensor.layout()->strides, 0) > 0 || tensor.overlaps();
}

}  // namespace

int64_t places_spanned(const Shape& shape, const Layout& layout) {
  const auto in_range = [](int64_t value) {
    return value >= -kMaxElements && value <= kMaxElements;
  };
  const bool bounded = layout.strides.size() == shape.size() && in_range(layout.offset) &&
                       std::ranges::all_of(layout.strides, in_range);
  int64_t first = layout.offset;
  int64_t last = layout.offset;
  for (size_t axis = 0; bounded && axis < shape.size(); ++axis) {
    const int64_t reach = std::max<int64_t>(shape[axis] - 1, 0) * layout.strides[axis];
    (reach < 0 ? first : last) += reach;
  }
  if (!bounded || first < 0) {
    throw UserError(fmt::format("strides {} and offset {} do not suit shape {}",
                                to_string(layout.strides), layout.offset, to_string(shape)));
  }
  return element_count({last + 1});
}

int64_t element_count(const Shape& shape) {
  if (std::ssize(shape) > kMaxRank) {
    throw UserError(fmt::format("rank {} is past the limit of {}", shape.size(), kMaxRank));
  }
  // An empty axis does not excuse the others: results and strides are made from them.
  int64_t nonempty = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) throw UserError(fmt::format("shape {} is negative", to_string(shape)));
    if (extent > kMaxElements / nonempty) {
      throw UserError(
          fmt::format("shape {} is past the limit of {} elements", to_string(shape), kMaxElements));
    }
    nonempty *= std::max<int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : nonempty;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies<>());
  return strides;
}

Shape unravel(int64_t flat, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return position;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

Tensor::Tensor(DType dtype, Shape shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      bytes_(size_ * size_of(dtype)) {}

Tensor Tensor::of_reals(DType dtype, Shape shape, const std::vector<double>& values) {
  return filled(dtype, std::move(shape), values);
}

Tensor Tensor::of_integers(DType dtype, Shape shape, const std::vector<int64_t>& values) {
  return filled(dtype, std::move(shape), values);
}

double Tensor::real(int64_t flat) const {
  double value = 0;
  decode_run<double>(*this, flat, {&value, 1});
  return value;
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(size_);
  decode_run<double>(*this, 0, values);
  return values;
}

int64_t Tensor::integer(int64_t flat) const {
  int64_t value = 0;
  decode_run<int64_t>(*this, flat, {&value, 1});
  return value;
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(size_);
  decode_run<int64_t>(*this, 0, values);
  return values;
}

void Tensor::read(int64_t first, std::span<double> values) const {
  decode_run(*this, first, values);
}

void Tensor::read(int64_t first, std::span<int64_t> values) const {
  decode_run(*this, first, values);
}

void Tensor::write(int64_t first, std::span<const double> values) {
  encode_run(*this, first, values);
}

void Tensor::write(int64_t first, std::span<const int64_t> values) {
  encode_run(*this, first, values);
}

void Tensor::set_real(int64_t flat, double value) { encode_run<double>(*this, flat, {&value, 1}); }

void Tensor::set_integer(int64_t flat, int64_t value) {
  encode_run<int64_t>(*this, flat, {&value, 1});
}

void Tensor::set_layout(std::optional<Layout> layout) {
  if (layout) places_spanned(shape_, *layout);
  layout_ = std::move(layout);
  if (!layout_ || !shares_places(*this)) return;
  const std::vector<std::byte> buffer = laid_out(std::byte{0});
  with_codec(dtype_, [&]<class Codec>(Codec) {
    constexpr int64_t kWidth = sizeof(typename Codec::Stored);
    for_each_place(*this, *layout_, [&](int64_t flat, int64_t place) {
      std::memcpy(&bytes_[flat * kWidth], &buffer[place * kWidth], kWidth);
    });
  });
}

bool Tensor::is_reversed() const {
  return layout_ && std::ranges::any_of(layout_->strides, [](int64_t step) { return step < 0; });
}

bool Tensor::overlaps() const {
  if (!layout_ || size_ == 0) return false;
  std::vector<std::pair<int64_t, int64_t>> steps;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const int64_t step = std::abs(layout_->strides[axis]);
    if (step != 0 && shape_[axis] > 1) steps.emplace_back(step, shape_[axis]);
  }
  std::ranges::sort(steps);
  int64_t reach = 0;
  for (const auto& [step, extent] : steps) {
    if (step <= reach) return true;
    reach += step * (extent - 1);
  }
  return false;
}

std::vector<std::byte> Tensor::laid_out(std::byte filler) const {
  if (!layout_) return bytes_;
  std::vector<std::byte> buffer(places_spanned(shape_, *layout_) * size_of(dtype_), filler);
  with_codec(dtype_, [&]<class Codec>(Codec) {
    constexpr int64_t kWidth = sizeof(typename Codec::Stored);
    for_each_place(*this, *layout_, [&](int64_t flat, int64_t place) {
      std::memcpy(&buffer[place * kWidth], &bytes_[flat * kWidth], kWidth);
    });
  });
  return buffer;
}

// std::equal would compare the bytes one by one.
bool Tensor::has_bits_of(const Tensor& other) const {
  return bytes_.size() == other.bytes_.size() &&
         (bytes_.empty() || std::memcmp(bytes_.data(), other.bytes_.data(), bytes_.size()) == 0);
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) {
    throw std::logic_error(fmt::format("{} reshaped to {}", to_string(shape_), to_string(shape)));
  }
  Tensor result = *this;
  result.shape_ = std::move(shape);
  result.layout_.reset();
  return result;
}

Tensor Tensor::as(DType dtype) const {
  return is_real(dtype_) ? of_reals(dtype, shape_, reals())
                         : of_integers(dtype, shape_, integers());
}

Tensor Tensor::take(int64_t axis, const std::vector<int64_t>& positions) const {
  Shape shape = shape_;
  shape.at(axis) = std::ssize(positions);
  Tensor result(dtype_, shape);
  const int64_t run = row_major_strides(shape_)[axis] * size_of(dtype_);
  std::byte* target = result.bytes_.data();
  for (int64_t outer = 0; target < result.bytes_.data() + result.bytes_.size(); ++outer) {
    for (const int64_t position : positions) {
      target = std::copy_n(&bytes_[(outer * shape_[axis] + position) * run], run, target);
    }
  }
  return result;
}

}  // namespace opconform
