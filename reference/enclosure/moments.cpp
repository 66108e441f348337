// docs/method/function-bounds.md derives these bounds.
#include "reference/enclosure/moments.hpp"

#include <algorithm>

#include "reference/enclosure/intervals.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/enclosure/range.hpp"

namespace opconform {
namespace {

using enum Function;

template <class H>
H squared(H x) {
  return x * x;
}

class RowMoments {
 public:
  RowMoments(const Evaluator& in, DType real, int64_t length, bool is_centred)
      : count_(length),
        is_centred_(is_centred),
        is_one_pass_(in.keys().one_pass_variance),
        has_doubts_(in.has_doubts()) {
    const Arithmetic arithmetic = in.arithmetic(real);
    const Wide unit = std::max(arithmetic.add.unit, arithmetic.multiply.unit);
    const Wide division = Calculator(in, real, true).relative_error(kDiv);
    const Wide each = std::max(arithmetic.add.unit, arithmetic.compute.unit);
    of_mean_ = compound(growth(each, 6 * count_), compound(division, unit));
    of_squares_ = compound(growth(each, count_), compound(growth(division, 2), growth(unit, 8)));
    if (in.keys().running_mean) of_squares_ = compound(of_squares_, growth(each, 5 * count_));
    underflow_ = (count_ + 8) * std::max(arithmetic.add.underflow, arithmetic.multiply.underflow);
    largest_ = std::min(arithmetic.add.largest, arithmetic.multiply.largest);
  }

  // Of the row that starts here. H is the scalar of its sums.
  template <class H>
  std::pair<Interval, Interval> of_row(const IntervalsOf<double>& all, int64_t first) const {
    const int64_t end = first + static_cast<int64_t>(count_);
    H sum = 0;
    H magnitude = 0;
    H squares = 0;
    H radii = 0;  // squared
    unsigned also = 0;
    for (int64_t flat = first; flat < end; ++flat) {
      const IntervalIn<H> x = all.at<H>(flat);
      sum += x.centre;
      magnitude += x.reach();
      squares += squared(x.reach());
      radii += squared(x.radius);
      also |= x.also;
    }
    const H mean = is_centred_ ? sum / count_ : 0;
    if (std::isnan(magnitude)) return {{{}, NAN}, {{}, NAN}};
    H deviations = 0;
    for (int64_t flat = first; flat < end; ++flat)
      deviations += squared(all.at<H>(flat).centre - mean);
    const Wide variance = end > first ? deviations / count_ : 0;
    if (!has_doubts_) return {{{}, mean}, {{}, variance}};
    // Welford's update squares the difference of two elements.
    if (also != 0 || count_ > largest_ ||
        !((is_centred_ ? 4 : 1) * squares * (1 + of_squares_) < largest_)) {
      return {{{.also = kAnything}}, {{.also = kAnything}}};
    }
    const Wide of_inputs = std::sqrt(radii / count_);
    const Wide mean_error =
        is_centred_ && magnitude > 0 ? of_mean_ * magnitude / count_ + of_inputs + underflow_ : 0;
    const Wide deviation = std::sqrt(variance);
    const Wide deviation_error = mean_error + of_inputs;
    Wide low = squared(std::max<Wide>(deviation - deviation_error, 0)) *
               std::max<Wide>(1 - of_squares_, 0);
    Wide high = squared(deviation + deviation_error) * (1 + of_squares_);
    if (is_centred_ && is_one_pass_) {
      // A mean of squares less the square of a plain mean.
      const Wide cancelled = 3 * of_squares_ * squares / count_;
      low -= cancelled;
      high += cancelled;
    }
    Range range = is_one_pass_ ? low - underflow_ : std::max<Wide>(low - underflow_, 0);
    range.include(high + underflow_);
    return {{{.radius = mean_error}, mean}, range.interval()};
  }

 private:
  Wide count_;
  bool is_centred_;
  bool is_one_pass_;
  bool has_doubts_;
  Wide of_mean_;
  Wide of_squares_;
  Wide underflow_;
  Wide largest_;
};

// 1 / sqrt(variance + eps), by rsqrt or by a root and a division.
Interval inverse_deviation(const Calculator& calculator, const Interval& variance, double eps) {
  if (std::isnan(variance.centre)) return variance;
  Range range(variance.centre - variance.radius, &calculator);
  range.include(variance.centre + variance.radius);
  const Range sum = calculator.rounded(range + eps);
  if (calculator.has_doubts() && (variance.also != 0 || sum.also != 0 || sum.low <= 0))
    return {{.also = kAnything}};
  return calculator.rounded(either(calculator.apply(kRsqrt, sum), 1 / calculator.apply(kSqrt, sum)))
      .interval();
}

// H is the scalar in which the bound is computed.
template <class H>
class Affine {
 public:
  using Value = IntervalIn<H>;

  Affine(const Evaluator& in, DType real, bool has_weight, bool has_bias)
      : arithmetic_(in.arithmetic(real)), has_doubts_(in.has_doubts()) {
    const Step& compute = arithmetic_.compute;
    relative_ = growth(compute.unit, 5);
    underflow_ = 5 * compute.underflow;
    largest_ = compute.largest;
    // The normalised value before its weight, and their product before its bias.
    const int stores = arithmetic_.store.precision < compute.precision ? has_weight + has_bias : 0;
    stored_ = growth(arithmetic_.store.unit, stores);
    store_underflow_ = stores * arithmetic_.store.underflow;
    store_largest_ = arithmetic_.store.largest;
  }

  Value operator()(const Value& x, const Value& mean, const Value& scale, const Value& weight,
                   const Value& bias) const {
    const H product = (x.centre - mean.centre) * scale.centre * weight.centre;
    Value result{product + bias.centre};
    if (!has_doubts_) return result;
    const unsigned also = x.also | mean.also | scale.also | weight.also | bias.also;
    if (also != 0 || !std::isfinite(result.centre)) {
      const bool has_nan = std::isnan(x.centre) || std::isnan(mean.centre) ||
                           std::isnan(scale.centre) || std::isnan(weight.centre) ||
                           std::isnan(bias.centre);
      // Folding subtracts one infinity from another, unless x alone is infinite.
      const bool is_settled = also == 0 && arithmetic_.compute.keeps_infinity() &&
                              std::isfinite(mean.centre + weight.centre + bias.centre) &&
                              std::abs(scale.centre * weight.centre) > arithmetic_.store.finest;
      return has_nan ? Value{NAN} : is_settled ? result : Value{.also = kAnything};
    }
    const H gain = scale.reach() * weight.reach();
    const H normal = (std::abs(x.centre - mean.centre) + x.radius + mean.radius) * scale.reach();
    const H most = normal * weight.reach();
    const H unfolded = x.reach() + mean.reach();
    const H amplified =
        std::max<H>(unfolded, 1) * std::max<H>(scale.reach(), 1) * std::max<H>(weight.reach(), 1);
    result.radius = (most - std::abs(product)) + bias.radius +
                    relative_ * (unfolded * gain + bias.reach()) + stored_ * most +
                    underflow_ * amplified + store_underflow_ * std::max<H>(weight.reach(), 1);
    result.slack = result.radius >= std::abs(product) + bias.reach() + weight.reach();
    if ((amplified + bias.reach()) * (1 + relative_) > largest_) result.also = kAnything;
    if (stored_ > 0 && std::max(normal, most) > store_largest_) {
      Doubt overflow;
      overflow.allow_overflow(true, true, arithmetic_.store);
      result.also |= overflow.also;
    }
    return result;
  }

 private:
  Arithmetic arithmetic_;
  bool has_doubts_;
  H relative_;
  H underflow_;
  H largest_;
  H stored_;
  H store_underflow_;
  H store_largest_;
};

// For each element of `shape`, the position in a tensor that broadcasts to it: where each run along
// the last axis starts, and the step within one.
struct Runs {
  Runs(Shape from, Shape shape) : step(!from.empty() && from.back() != 1 ? 1 : 0) {
    const int64_t width = from.empty() ? 1 : from.back();
    if (!from.empty()) from.pop_back();
    shape.pop_back();
    starts = broadcast_positions(from, shape);
    for (int64_t& start : starts) start *= width;
  }

  int64_t at(int64_t run, int64_t i) const { return starts[run] + i * step; }

  Positions starts;
  int64_t step;
};

template <class H>
Enclosure normalised_in(const Evaluator& in, const Enclosure& x, const Moments& moments, double eps,
                        const std::optional<Enclosure>& weight,
                        const std::optional<Enclosure>& bias) {
  const DType real = x.dtype();
  const Calculator calculator(in, real, true);
  const IntervalsOf<H> means(moments.mean);
  std::vector<IntervalIn<H>> scales;
  for (const Interval& variance : moments.variance.intervals()) {
    const Interval scale = inverse_deviation(calculator, variance, eps);
    scales.push_back({static_cast<H>(scale.centre), static_cast<H>(scale.radius), scale.also});
  }
  const Shape channels = weight ? weight->shape() : bias ? bias->shape() : Shape{};
  const auto read = [&](const std::optional<Enclosure>& given, double otherwise) {
    return IntervalsOf<double>(
        given ? in.read(*given)
              : Enclosure(real, channels, std::vector(element_count(channels), otherwise)));
  };
  const IntervalsOf<double> weights = read(weight, 1);
  const IntervalsOf<double> biases = read(bias, 0);
  const IntervalsOf<double> elements(in.read(x));
  const Runs rows(moments.mean.shape(), x.shape());
  const Runs columns(channels, x.shape());
  const Affine<H> affine(in, real, weight.has_value(), bias.has_value());
  IntervalWriter<H> results(real, x.shape());
  const int64_t length = x.shape().back();
  for (int64_t run = 0, flat = 0; run < std::ssize(rows.starts); ++run) {
    for (int64_t i = 0; i < length; ++i, ++flat) {
      const int64_t row = rows.at(run, i);
      const int64_t channel = columns.at(run, i);
      results.set(flat, affine(elements.at<H>(flat), means.at(row), scales[row],
                               weights.at<H>(channel), biases.at<H>(channel)));
    }
  }
  return std::move(results).enclosure();
}

}  // namespace

Moments moments_of(Evaluator& in, const Enclosure& x, bool is_centred) {
  const int64_t length = x.shape()[1];
  if (in.is_outline())
    return {Tensor(x.dtype(), {x.shape()[0], 1}), Tensor(x.dtype(), {x.shape()[0], 1})};
  in.count_terms(length, x.size());
  const IntervalsOf<double> all(in.narrowed(in.read(x), x.dtype()));
  const RowMoments moments(in, x.dtype(), length, is_centred);
  Elements means(x.dtype(), {x.shape()[0], 1});
  Elements variances(x.dtype(), {x.shape()[0], 1});
  for (int64_t row = 0; row < x.shape()[0]; ++row) {
    const auto [mean, variance] = in.in_hardware_scalar_of(
        x.dtype(), [&]<class H>(H) { return moments.of_row<H>(all, row * length); });
    means.add(mean);
    variances.add(variance);
  }
  return {std::move(means).enclosure(), std::move(variances).enclosure()};
}

Enclosure normalised(Evaluator& in, const Enclosure& x, const Moments& moments, double eps,
                     const std::optional<Enclosure>& weight, const std::optional<Enclosure>& bias) {
  if (in.is_outline()) return Tensor(x.dtype(), x.shape());
  in.count_terms(1, x.size());
  return in.in_hardware_scalar_of(
      x.dtype(), [&]<class H>(H) { return normalised_in<H>(in, x, moments, eps, weight, bias); });
}

}  // namespace opconform
