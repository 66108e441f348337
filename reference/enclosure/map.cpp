#include "reference/enclosure/map.hpp"

#include <algorithm>

#include "reference/enclosure/positions.hpp"

namespace opconform {
namespace {

constexpr size_t kMostInputs = 3;

Shape shape_of(const std::vector<const Tensor*>& inputs) {
  Shape shape;
  for (const Tensor* input : inputs) shape = broadcast_shape(shape, input->shape());
  return shape;
}

template <class Number>
std::vector<Number> spread(const Tensor& x, const Shape& shape) {
  return (x.shape() == shape ? Enclosure(x) : Enclosure(broadcast_to(x, shape))).centres<Number>();
}

// The values that a backend may take one input's elements for.
class Reader {
 public:
  Reader(const Evaluator& in, DType dtype)
      : held_(held_type(dtype, in.keys())),
        is_held_apart_(in.has_doubts() && held_ != dtype),
        flush_below_(in.has_doubts() ? flush_threshold(dtype, in.keys()) : 0),
        step_(is_held_apart_ ? step_in(held_, in.keys()) : Step{}) {}

  bool is_plain() const { return !is_held_apart_ && flush_below_ == 0; }

  template <class Visit>
  void for_each_reading(Wide value, Visit visit) const {
    visit(value);
    if (std::abs(value) < flush_below_) visit(std::copysign(Wide{0}, value));
    if (!is_held_apart_ || std::isnan(value)) return;
    const double nearest = round_to(held_, value, Direction::kNearest);
    visit(nearest);
    if (step_.may_round_inward)
      visit(round_to(held_, value, nearest > value ? Direction::kDown : Direction::kUp));
    if (std::isinf(nearest) && step_.may_saturate) visit(std::copysign(step_.largest, value));
    if (std::isinf(nearest) && step_.may_overflow_to_nan) visit(NAN);
  }

 private:
  DType held_;
  bool is_held_apart_;
  double flush_below_;
  Step step_;
};

}  // namespace

Enclosure map(Evaluator& in, const std::vector<const Tensor*>& inputs, const Mapping& how,
              const RealMap& formula) {
  const Shape shape = shape_of(inputs);
  if (in.is_outline()) return Tensor(how.result, shape);
  const int64_t size = element_count(shape);
  in.count_terms(1, size);
  const Calculator calculator(in, how.working, how.is_composite);
  const bool rounds_twice = how.computes && is_real(how.result) &&
                            calculator.step.precision != format_of(how.result).precision;
  std::vector<std::vector<Wide>> values;
  std::vector<Reader> readers;
  for (const Tensor* input : inputs) {
    values.push_back(spread<Wide>(*input, shape));
    readers.emplace_back(in, input->dtype());
  }
  const bool is_plain = std::ranges::all_of(readers, &Reader::is_plain);

  std::array<Range, kMostInputs> x;
  const auto set = [&](size_t i, Wide value) {
    x[i] = Range(value, &calculator);
    // A scale or a zero point may have more bits than the arithmetic.
    x[i].is_rounded = inputs[i]->dtype() == how.working;
  };
  int64_t flat = 0;
  const std::function<Range(size_t)> over_readings = [&](size_t i) {
    if (i == inputs.size()) return formula(x.data());
    Range all;
    readers[i].for_each_reading(values[i][flat], [&](Wide value) {
      set(i, value);
      all.include(over_readings(i + 1));
    });
    return all;
  };
  Elements elements(how.result, shape);
  for (; flat < size; ++flat) {
    for (size_t i = 0; i < inputs.size() && is_plain; ++i) set(i, values[i][flat]);
    const Range result = is_plain ? formula(x.data()) : over_readings(0);
    elements.add((rounds_twice ? calculator.rounded(result) : result).interval());
  }
  return std::move(elements).enclosure();
}

Tensor map_integers(const std::vector<const Tensor*>& inputs, DType result, IntegerMap formula) {
  const Shape shape = shape_of(inputs);
  std::vector<std::vector<int64_t>> values;
  for (const Tensor* input : inputs) values.push_back(spread<int64_t>(*input, shape));
  std::array<int64_t, kMostInputs> x{};
  for (size_t flat = 0; flat < values[0].size(); ++flat) {
    for (size_t i = 0; i < inputs.size(); ++i) x[i] = values[i][flat];
    values[0][flat] = formula(x.data());
  }
  return Tensor::of_integers(result, shape, values[0]);
}

Tensor as_compared(Evaluator& in, const Tensor& x) {
  const DType held = held_type(x.dtype(), in.keys());
  const double tiny = flush_threshold(x.dtype(), in.keys());
  const bool is_held = held != x.dtype() && in.takes_other_way();
  const bool is_flushed = tiny > 0 && in.takes_other_way();
  if (!is_held && !is_flushed) return x;
  std::vector<double> values = x.as(held).reals();
  for (double& value : values) value = is_flushed && std::abs(value) < tiny ? 0 : value;
  return Tensor::of_reals(x.dtype(), x.shape(), values);
}

}  // namespace opconform
