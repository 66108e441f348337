// docs/method/function-bounds.md derives these bounds.
#include "reference/enclosure/moments.hpp"

#include <algorithm>

#include "reference/enclosure/positions.hpp"
#include "reference/enclosure/range.hpp"

namespace opconform {
namespace {

using enum Function;

Wide squared(Wide x) { return x * x; }
Wide reach_of(const Interval& x) { return std::abs(x.centre) + x.radius; }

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

  std::pair<Interval, Interval> operator()(std::span<const Interval> row) const {
    Wide sum = 0;
    Wide magnitude = 0;
    Wide squares = 0;
    Wide radii = 0;  // squared
    unsigned also = 0;
    for (const Interval& x : row) {
      sum += x.centre;
      magnitude += reach_of(x);
      squares += squared(reach_of(x));
      radii += squared(x.radius);
      also |= x.also;
    }
    const Wide mean = is_centred_ ? sum / count_ : 0;
    if (std::isnan(magnitude)) return {{{}, NAN}, {{}, NAN}};
    Wide variance = 0;
    for (const Interval& x : row) variance += squared(x.centre - mean) / count_;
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

class Affine {
 public:
  Affine(const Evaluator& in, DType real, bool has_weight, bool has_bias)
      : arithmetic_(in.arithmetic(real)), has_doubts_(in.has_doubts()) {
    const Step& compute = arithmetic_.compute;
    relative_ = growth(compute.unit, 5);
    // The normalised value before its weight, and their product before its bias.
    const int stores = arithmetic_.store.precision < compute.precision ? has_weight + has_bias : 0;
    stored_ = growth(arithmetic_.store.unit, stores);
    store_underflow_ = stores * arithmetic_.store.underflow;
  }

  Interval operator()(const Interval& x, const Interval& mean, const Interval& scale,
                      const Interval& weight, const Interval& bias) const {
    const Wide product = (x.centre - mean.centre) * scale.centre * weight.centre;
    Interval result{{}, product + bias.centre};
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
      return has_nan ? Interval{{}, NAN} : is_settled ? result : Interval{{.also = kAnything}};
    }
    const Wide gain = reach_of(scale) * reach_of(weight);
    const Wide normal =
        (std::abs(x.centre - mean.centre) + x.radius + mean.radius) * reach_of(scale);
    const Wide most = normal * reach_of(weight);
    const Wide unfolded = reach_of(x) + reach_of(mean);
    const Wide amplified = std::max<Wide>(unfolded, 1) * std::max<Wide>(reach_of(scale), 1) *
                           std::max<Wide>(reach_of(weight), 1);
    const Step& compute = arithmetic_.compute;
    result.radius = (most - std::abs(product)) + bias.radius +
                    relative_ * (unfolded * gain + reach_of(bias)) + stored_ * most +
                    5 * compute.underflow * amplified +
                    store_underflow_ * std::max<Wide>(reach_of(weight), 1);
    result.slack = result.radius >= std::abs(product) + reach_of(bias) + reach_of(weight);
    if ((amplified + reach_of(bias)) * (1 + relative_) > compute.largest) result.also = kAnything;
    if (stored_ > 0 && std::max(normal, most) > arithmetic_.store.largest) {
      result.allow_overflow(true, true, arithmetic_.store);
    }
    return result;
  }

 private:
  Arithmetic arithmetic_;
  bool has_doubts_;
  Wide relative_;
  Wide stored_;
  Wide store_underflow_;
};

}  // namespace

Moments moments_of(Evaluator& in, const Enclosure& x, bool is_centred) {
  const int64_t length = x.shape()[1];
  in.count_terms(length, x.size());
  const std::vector<Interval> all = in.narrowed(in.read(x), x.dtype()).intervals();
  const RowMoments moments(in, x.dtype(), length, is_centred);
  Elements means(x.dtype(), {x.shape()[0], 1});
  Elements variances(x.dtype(), {x.shape()[0], 1});
  for (int64_t row = 0; row < x.shape()[0]; ++row) {
    const auto [mean, variance] = moments(std::span(all).subspan(row * length, length));
    means.add(mean);
    variances.add(variance);
  }
  return {std::move(means).enclosure(), std::move(variances).enclosure()};
}

Enclosure normalised(Evaluator& in, const Enclosure& x, const Moments& moments, double eps,
                     const std::optional<Enclosure>& weight, const std::optional<Enclosure>& bias) {
  const DType real = x.dtype();
  in.count_terms(1, x.size());
  const Calculator calculator(in, real, true);
  const std::vector<Interval> means = moments.mean.intervals();
  std::vector<Interval> scales = moments.variance.intervals();
  for (Interval& scale : scales) scale = inverse_deviation(calculator, scale, eps);
  const Shape channels = weight ? weight->shape() : bias ? bias->shape() : Shape{};
  const auto read = [&](const std::optional<Enclosure>& given, Wide otherwise) {
    return given ? in.read(*given).intervals()
                 : std::vector(element_count(channels), Interval{{}, otherwise});
  };
  const std::vector<Interval> weights = read(weight, 1);
  const std::vector<Interval> biases = read(bias, 0);
  const Positions row_of = broadcast_positions(moments.mean.shape(), x.shape());
  const Positions channel_of = broadcast_positions(channels, x.shape());
  const Affine affine(in, real, weight.has_value(), bias.has_value());
  Elements results(real, x.shape());
  for (size_t flat = 0; const Interval& element : in.read(x).intervals()) {
    const int64_t row = row_of[flat];
    const int64_t channel = channel_of[flat++];
    results.add(affine(element, means[row], scales[row], weights[channel], biases[channel]));
  }
  return std::move(results).enclosure();
}

}  // namespace opconform
