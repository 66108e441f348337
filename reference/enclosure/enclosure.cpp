#include "reference/enclosure/enclosure.hpp"

#include <algorithm>

namespace opconform {
namespace {

template <class Number, class Iterator>
std::vector<Number> converted(Iterator first, int64_t count) {
  using From = std::iter_value_t<Iterator>;
  std::vector<Number> numbers;
  if constexpr (std::is_same_v<From, Precise> && !std::is_same_v<Number, Precise>) {
    numbers.reserve(count);
    while (count-- > 0) numbers.push_back(static_cast<Number>(first++->wide()));
  } else {
    numbers = std::vector<Number>(first, first + count);
  }
  return numbers;
}

template <class Number, class From>
std::vector<Number> converted(std::vector<From> all) {
  if constexpr (std::is_same_v<Number, From>) return all;
  return converted<Number>(all.begin(), std::ssize(all));
}

template <class Number, class Held>
std::vector<Number> run_of(const Tensor& tensor, int64_t first, int64_t count) {
  std::vector<Held> values(count);
  tensor.read(first, values);
  return converted<Number>(std::move(values));
}

}  // namespace

void Doubt::allow_overflow(bool upward, bool downward, const Step& step) {
  if (!upward && !downward) return;
  if (upward) also |= kPlusInfinity;
  if (downward) also |= kMinusInfinity;
  if ((upward && downward) || step.may_overflow_to_nan) also |= kNan;
  // Truncation stops at the largest value too, and what is added later is then unknown.
  if (step.may_saturate || step.may_round_inward) also |= kAnyFinite;
}

Enclosure::Enclosure(Tensor&& tensor) : Enclosure(tensor) {
  centres_ = std::make_shared<Centres>(std::move(tensor));
}

Enclosure::Enclosure(DType dtype, Shape shape, Centres centres, std::vector<Doubt> doubts)
    : dtype_(dtype),
      shape_(std::move(shape)),
      centres_(std::make_shared<Centres>(std::move(centres))),
      doubts_(std::make_shared<std::vector<Doubt>>(std::move(doubts))) {}

Enclosure Enclosure::with(DType dtype, std::vector<Doubt> doubts) const {
  Enclosure other = *this;
  other.dtype_ = dtype;
  other.doubts_ = std::make_shared<std::vector<Doubt>>(std::move(doubts));
  return other;
}

Enclosure Enclosure::unknown(DType dtype, const Shape& shape) {
  using enum Doubt::Also;
  const Doubt any{.also = kAnyFinite | kNan | kPlusInfinity | kMinusInfinity};
  return {dtype, shape, Tensor(dtype, shape), std::vector(element_count(shape), any)};
}

Enclosure Enclosure::reshaped(Shape shape) const {
  Enclosure other = *this;
  other.shape_ = std::move(shape);
  return other;
}

Enclosure Enclosure::among(std::vector<int64_t> first_rows) const {
  Enclosure other = *this;
  other.first_rows_ = std::move(first_rows);
  return other;
}

Enclosure Enclosure::take(const std::vector<int64_t>& rows) const {
  Shape shape = shape_;
  shape.at(0) = std::ssize(rows);
  const int64_t width = row_major_strides(shape)[0];
  const auto taken = [&]<class T>(const T& all) {
    if constexpr (std::is_same_v<T, Tensor> || std::is_pointer_v<T>) {
      return tensor()->take(0, rows);
    } else {
      T some;
      if (all.empty()) return some;
      some.reserve(rows.size() * width);
      for (const int64_t row : rows) {
        some.insert(some.end(), all.begin() + row * width, all.begin() + (row + 1) * width);
      }
      return some;
    }
  };
  Centres centres = std::visit([&](const auto& all) { return Centres(taken(all)); }, *centres_);
  return Enclosure(dtype_, shape, std::move(centres), taken(doubts())).among(first_rows_);
}

const Tensor* Enclosure::tensor() const {
  const auto* borrowed = std::get_if<const Tensor*>(centres_.get());
  return borrowed != nullptr ? *borrowed : std::get_if<Tensor>(centres_.get());
}

bool Enclosure::fits_doubles() const {
  if (tensor() != nullptr) return tensor()->dtype() != DType::kInt64;
  return std::holds_alternative<std::vector<double>>(*centres_);
}

template <class Number>
std::vector<Number> Enclosure::centres(int64_t first, int64_t count) const {
  if (const Tensor* given = tensor()) {
    const bool by_doubles = is_real(given->dtype()) || std::is_same_v<Number, double>;
    return by_doubles ? run_of<Number, double>(*given, first, count)
                      : run_of<Number, int64_t>(*given, first, count);
  }
  const auto part = [&](const auto& all) { return converted<Number>(all.begin() + first, count); };
  if (const auto* doubles = std::get_if<std::vector<double>>(centres_.get())) return part(*doubles);
  if (const auto* wides = std::get_if<std::vector<Wide>>(centres_.get())) return part(*wides);
  return part(std::get<std::vector<Precise>>(*centres_));
}

template std::vector<int64_t> Enclosure::centres(int64_t, int64_t) const;
template std::vector<double> Enclosure::centres(int64_t, int64_t) const;
template std::vector<Wide> Enclosure::centres(int64_t, int64_t) const;
template std::vector<Precise> Enclosure::centres(int64_t, int64_t) const;

std::vector<Interval> Enclosure::intervals() const {
  std::vector<Interval> all;
  all.reserve(size());
  for_each_centre<Wide>(*this, [&](int64_t flat, Wide centre) {
    all.push_back({doubts().empty() ? Doubt{} : doubts()[flat], centre});
  });
  return all;
}

Tensor Enclosure::rounded() const {
  if (tensor() != nullptr && tensor()->dtype() == dtype_) return tensor()->reshaped(shape_);
  return rounded_tensor(dtype_, shape_, centres<Precise>());
}

}  // namespace opconform
