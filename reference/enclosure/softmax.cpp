// docs/method/function-bounds.md derives these bounds.
#include "reference/enclosure/softmax.hpp"

#include <algorithm>
#include <numbers>

#include "reference/enclosure/range.hpp"

namespace opconform {
namespace {

using enum Function;

// Any line between the terms that decide a sum and the rest gives a sound bound.
constexpr Wide kNear = 20;
// An exponent that is this uncertain leaves nothing known of its row.
constexpr Wide kHopeless = 1000;
const Interval kUnknown{{.also = kAnything}};

// The exponentials of one row, less its largest element.
class Row {
 public:
  Row(const Evaluator& in, DType real, bool is_weighted)
      : calculator_(in, real, true),
        arithmetic_(in.arithmetic(real)),
        unit_(in.has_doubts() ? arithmetic_.compute.unit : 0),
        is_weighted_(is_weighted) {}

  void read(std::span<const Interval> scores) {
    scores_ = scores;
    terms_.assign(scores.size(), {});
    survey();
    if (is_special()) return;
    // Each larger element that comes later rescales what has been summed.
    const auto near = std::ranges::count_if(
        scores, [&](const Interval& x) { return x.centre + x.radius >= lowest_top_ - kNear; });
    const std::array spreads{spread_after(0), spread_after(near - 1),
                             spread_after(std::ssize(scores) - 1)};
    for (size_t i = 0; i < scores.size(); ++i) {
      const Wide lowest = scores[i].centre - scores[i].radius;
      if (std::isfinite(lowest))
        weigh(i, spreads[lowest >= highest_top_ ? 0 : lowest >= lowest_top_ - kNear ? 1 : 2]);
    }
    add_up();
  }

  Interval probability(size_t i) const {
    if (is_special()) return special();
    const Term& term = terms_[i];
    if (!calculator_.has_doubts()) return {{}, term.low / low_};
    if (std::isinf(scores_[i].centre)) return {{.also = also_}};
    // The score's own error is the same above and below the line. That of its exponential is not.
    const Wide slack = high_ * 0x1p-62L;
    const Wide low =
        term.low / (term.low * term.spread * term.spread + (high_ - term.high) + slack);
    const Wide high = term.high / (term.high / term.spread / term.spread +
                                   std::max<Wide>(low_ - term.low - slack, 0));
    Range range = std::max<Wide>((term.low > 0 ? low : 0) / shared_ - absolute_, 0);
    range.include(std::min<Wide>(term.high > 0 ? high : 0, 1) * shared_ + absolute_);
    range.also = also_;
    Interval interval = range.interval();
    interval.slack = shared_ > 2;
    return interval;
  }

  Interval log_of_sum() const {
    if (has_nan_) return {{}, NAN};
    if (!is_unknown_ && std::isinf(top_)) return {{.also = also_}, top_};
    return is_special() ? kUnknown : around(top_, 1, 0);
  }

  Interval log_probability(size_t i) const {
    if (is_special()) return special();
    const Interval& score = scores_[i];
    if (std::isinf(score.centre)) return {{.also = also_}, score.centre};
    const Wide gap = score.centre - top_;
    return around(gap, -1, score.radius + unit_ * (2 * std::abs(score.centre) - 3 * gap));
  }

 private:
  struct Term {
    Wide low = 0;
    Wide high = 0;
    Wide spread = 1;  // the factor by which one evaluation may differ from the true exponential
  };

  bool is_special() const { return has_nan_ || is_unknown_ || std::isinf(top_); }
  Interval special() const { return is_unknown_ && !has_nan_ ? kUnknown : Interval{{}, NAN}; }

  void survey() {
    top_ = lowest_top_ = highest_top_ = -HUGE_VALL;
    has_nan_ = is_unknown_ = false;
    low_ = high_ = 0;
    also_ = 0;
    Wide least = 0;
    for (size_t i = 0; i < scores_.size(); ++i) {
      const Interval& score = scores_[i];
      has_nan_ = has_nan_ || std::isnan(score.centre);
      is_unknown_ = is_unknown_ || score.also != 0;
      if (score.centre > top_) std::tie(top_, top_position_) = std::pair(score.centre, i);
      lowest_top_ = std::max(lowest_top_, score.centre - score.radius);
      highest_top_ = std::max(highest_top_, score.centre + score.radius);
      least = std::min(least, score.centre);
    }
    const Step& step = arithmetic_.compute;
    if (step.may_overflow_to_nan && !(top_ - least <= step.largest)) also_ = Doubt::kNan;
    if (is_weighted_ && 2 * std::abs(top_) > step.largest) is_unknown_ = true;
    // A backend that saturates takes an infinity for a number.
    if (std::isinf(top_) && (is_weighted_ || step.may_saturate)) is_unknown_ = true;
  }

  // Of an exponential that is rescaled so many times.
  Wide spread_after(int64_t rescalings) const {
    if (!calculator_.has_doubts()) return 1;
    const Wide error = compound(growth(calculator_.relative_error(kExp), rescalings + 1),
                                growth(std::max(unit_, arithmetic_.add.unit), rescalings));
    return error < 0.5 ? 1 / (1 - error) : std::pow(1 + error, 4);
  }

  void weigh(size_t i, Wide spread) {
    const Interval& score = scores_[i];
    const Wide gap = score.centre - top_;
    const Wide doubt_of_top = highest_top_ - lowest_top_;
    // The difference is rounded, and in base 2 so are both scores and the constant.
    Wide own = i == top_position_ || (gap == 0 && doubt_of_top == 0)
                   ? 0
                   : unit_ * (std::abs(score.centre) + std::abs(top_) - 3 * gap + 3 * doubt_of_top);
    // Parts of a row may be merged by their logarithms.
    if (is_weighted_)
      own += 2 * unit_ * std::abs(top_) +
             logarithm_error(std::log(static_cast<double>(scores_.size())));
    const Wide error = score.radius + own;
    Term& term = terms_[i];
    if (error < 0x1p-10) {
      const Wide value = calculator_.exact(kExp, gap);
      term = {value * (1 - error) / spread, value * (1 + error + error * error) * spread,
              spread * (1 + 2 * own)};
      return;
    }
    is_unknown_ = is_unknown_ || (is_weighted_ && gap + error > kHopeless);
    const auto power = [](Wide x) {
      return x < -10 * kHopeless ? 0 : std::exp(std::min(x, kHopeless));
    };
    term = {power(gap - error) / spread, power(gap + error) * spread, spread * power(own)};
  }

  Wide logarithm_error(Wide logarithm) const {
    if (!calculator_.has_doubts()) return 0;
    const Wide relative =
        std::max(calculator_.relative_error(kLog), calculator_.relative_error(kLog2));
    return (relative + 4 * unit_) * std::abs(logarithm) +
           std::max(calculator_.budget(kLog).absolute, calculator_.budget(kLog2).absolute);
  }

  void add_up() {
    for (const Term& term : terms_) {
      low_ += term.low;
      high_ += term.high;
    }
    if (!calculator_.has_doubts()) return;
    const Step& add = arithmetic_.add;
    const Step& compute = arithmetic_.compute;
    const auto length = static_cast<Wide>(
        std::ranges::count_if(scores_, [](const Interval& x) { return std::isfinite(x.centre); }));
    // Adding a small term loses no more than the term, unless it may be rounded away from zero.
    const Wide small = add.may_round_outward ? -1 : add.unit * low_ / length;
    const Wide large =
        std::ranges::count_if(terms_, [=](const Term& term) { return term.high > small; });
    const Wide of_all = growth(add.unit, length);
    Wide error =
        compound(std::min(of_all, growth(add.unit, large + 1) + add.unit * of_all), compute.unit);
    if (arithmetic_.narrowing) error = compound(error, arithmetic_.narrowing->unit);
    const auto [ulps, declared] = calculator_.budget(kExp);
    const Budget of_division = calculator_.budget(kDiv);
    absolute_ = declared + of_division.absolute +
                (2 * ulps + of_division.ulps) * calculator_.last_place(0) + 4 * compute.underflow;
    const Wide division = calculator_.relative_error(kDiv);
    if (is_weighted_) {
      // The running result may be renormalised at every key, a masked one included. It is
      // stored in the product, and perhaps in the sum as well.
      const bool is_stored = arithmetic_.store.precision < compute.precision;
      error =
          compound(error, growth(compound(division, 2 * unit_), static_cast<Wide>(terms_.size())));
      error = compound(error, is_stored ? growth(arithmetic_.store.unit, 2) : 0);
      absolute_ += is_stored ? arithmetic_.store.underflow : 0;
    }
    sum_error_ =
        compound(error, length * (absolute_ + add.underflow +
                                  (arithmetic_.narrowing ? arithmetic_.narrowing->underflow : 0)));
    error = compound(sum_error_, division);
    // A sum of terms above zero is at least its largest.
    shared_ = error < 0.5 ? 1 / (1 - error) : std::max(1 + error, 2 * length);
    is_unknown_ = is_unknown_ ||
                  length * (1 + std::min<Wide>(of_all, 1)) > std::min(add.largest, compute.largest);
  }

  // base + sign * log(sum), where the largest element is added to or taken from either part.
  Interval around(Wide base, int sign, Wide error) const {
    const Wide most = sum_error_ < 0.5 ? -std::log1p(-sum_error_) : std::log(shared_);
    const Wide low = calculator_.exact(kLog, low_);
    const Wide high = calculator_.exact(kLog, high_);
    const Wide centre = base + sign * (low + high) / 2;
    if (!calculator_.has_doubts()) return {{}, centre};
    const Wide radius = (high - low) / 2 + most + logarithm_error(std::max(high, -low)) + error +
                        unit_ * (4 * std::abs(top_) + std::abs(base));
    return std::isfinite(radius)
               ? Interval{{.radius = radius, .also = also_, .slack = shared_ > 2}, centre}
               : kUnknown;
  }

  Calculator calculator_;
  Arithmetic arithmetic_;
  Wide unit_;
  bool is_weighted_;  // the probabilities go into a product

  std::span<const Interval> scores_;
  std::vector<Term> terms_;
  // The largest centre, and the least and the most that the largest score may be.
  Wide top_ = 0;
  Wide lowest_top_ = 0;
  Wide highest_top_ = 0;
  size_t top_position_ = 0;
  bool has_nan_ = false;
  bool is_unknown_ = false;
  unsigned also_ = 0;
  // Of the sum of the terms.
  Wide low_ = 0;
  Wide high_ = 0;
  Wide sum_error_ = 0;
  // The factor and the amount by which any probability may be off besides.
  Wide shared_ = 1;
  Wide absolute_ = 0;
};

// Calls visit(row, output) for each row of x.
template <class Visit>
void for_each_row(Evaluator& in, const Tensor& x, const Grouping& over, Visit visit) {
  in.count_terms(over.length(), x.size());
  const std::vector<Interval> all = in.read(x).intervals();
  std::vector<Interval> scores(over.length());
  Row row(in, x.dtype(), false);
  for (int64_t output = 0; output < over.outputs(); ++output) {
    for (int64_t i = 0; i < over.length(); ++i) scores[i] = all[over.flat_of(output, i)];
    row.read(scores);
    visit(row, output);
  }
}

Enclosure each_of_rows(Evaluator& in, const Tensor& x, const Grouping& over,
                       Interval (Row::*element)(size_t) const) {
  std::vector<Wide> centres(x.size());
  std::vector<Doubt> doubts(x.size());
  for_each_row(in, x, over, [&](const Row& row, int64_t output) {
    for (int64_t i = 0; i < over.length(); ++i) {
      const Interval interval = (row.*element)(i);
      const int64_t flat = over.flat_of(output, i);
      centres[flat] = interval.centre;
      doubts[flat] = interval;
    }
  });
  return {x.dtype(), x.shape(), std::move(centres), std::move(doubts)};
}

}  // namespace

Enclosure softmax(Evaluator& in, const Tensor& x, const Grouping& over) {
  return each_of_rows(in, x, over, &Row::probability);
}

Enclosure log_softmax(Evaluator& in, const Tensor& x, const Grouping& over) {
  return each_of_rows(in, x, over, &Row::log_probability);
}

Enclosure logsumexp(Evaluator& in, const Tensor& x, const Grouping& over) {
  Elements sums(x.dtype(), over.shape());
  for_each_row(in, x, over, [&](const Row& row, int64_t) { sums.add(row.log_of_sum()); });
  return std::move(sums).enclosure();
}

Enclosure prescaled(const Evaluator& in, const Tensor& x, Wide scale) {
  if (!in.has_doubts()) return x;
  const Arithmetic arithmetic = in.arithmetic(x.dtype());
  const Step& store = arithmetic.store;
  // The scale may hold log2(e), and its root may be taken.
  const Wide relative = compound(growth(arithmetic.compute.unit, 2), store.unit);
  const Wide least = format_of(arithmetic.held).smallest_normal / std::min<Wide>(scale, 1);
  const Enclosure seen = in.read(x);
  std::vector<Doubt> doubts = seen.doubts();
  doubts.resize(x.size());
  for_each_centre<double>(seen, [&](int64_t flat, double value) {
    if (value == 0 || !std::isfinite(value)) return;
    doubts[flat].radius +=
        relative * std::abs(value) +
        (std::abs(value) < least ? store.underflow / std::min<Wide>(scale, 1) : 0);
    if (std::abs(value) * scale * std::numbers::log2e > store.largest)
      doubts[flat].also = kAnything;
  });
  return seen.with(x.dtype(), std::move(doubts));
}

Enclosure attention_weights(Evaluator& in, const Enclosure& products, Wide scale,
                            const std::vector<double>& bias) {
  const DType real = products.dtype();
  const Calculator calculator(in, real, true);
  const Step& step = calculator.step;
  // The scale may be a quotient by a root, and each operand may get its root in turn.
  const Wide of_scale = compound(
      growth(calculator.relative_error(kSqrt), 3),
      compound(std::max(calculator.relative_error(kDiv), calculator.relative_error(kRsqrt)),
               growth(step.unit, 4)));
  std::vector<Interval> scores = products.intervals();
  for (size_t i = 0; i < scores.size(); ++i) {
    Interval& score = scores[i];
    const Wide added = bias.empty() ? 0 : bias[i];
    const Wide reach = scale * (std::abs(score.centre) + score.radius);
    // Only a kept NaN settles its row.
    const bool is_wild = std::isnan(score.centre) ? std::isinf(added) : !(2 * reach < step.largest);
    const bool is_masked = std::isinf(added) && added < 0;
    score.radius = is_masked || is_wild || !in.has_doubts()
                       ? 0
                       : scale * score.radius + of_scale * reach + 3 * step.unit * std::abs(added);
    score.centre = is_masked ? added : is_wild ? 0 : scale * score.centre + added;
    if (is_wild || (added > 0 && !(2 * added < step.largest))) score.also = kAnything;
  }
  const int64_t length = products.shape().back();
  Row row(in, real, true);
  Elements weights(real, products.shape());
  for (int64_t first = 0; first < products.size(); first += length) {
    row.read(std::span(scores).subspan(first, length));
    for (int64_t i = 0; i < length; ++i) weights.add(row.probability(i));
  }
  return std::move(weights).enclosure();
}

}  // namespace opconform
