// The exponentials of one row, less its largest element. docs/method/function-bounds.md derives
// their bounds.
#pragma once

#include <algorithm>
#include <array>

#include "reference/enclosure/intervals.hpp"
#include "reference/enclosure/range.hpp"

namespace opconform {

// What a row is read for. Weights are probabilities that go into a product.
enum class RowUse { kProbabilities, kLogarithms, kWeights };

// H is the scalar in which the bounds are computed.
template <class H>
class SoftmaxRow {
 public:
  using Score = IntervalIn<H>;

  SoftmaxRow(const Evaluator& in, DType real, int64_t length, RowUse use)
      : calculator_(in, real, true),
        arithmetic_(in.arithmetic(real)),
        unit_(in.has_doubts() ? arithmetic_.compute.unit : 0),
        of_exp_(calculator_.relative_error(Function::kExp)),
        of_division_(calculator_.relative_error(Function::kDiv)),
        of_logarithm_(std::max(calculator_.relative_error(Function::kLog),
                               calculator_.relative_error(Function::kLog2))),
        beyond_(0x1p20L * arithmetic_.compute.largest),
        use_(use),
        of_merging_(logarithm_error(std::log(static_cast<double>(length)))),
        least_spread_(spread_after(0)),
        most_spread_(spread_after(length - 1)),
        scores_(length),
        terms_(length) {
    const auto [ulps, declared] = calculator_.budget(Function::kExp);
    const Budget division = calculator_.budget(Function::kDiv);
    Wide absolute = declared + division.absolute +
                    (2 * ulps + division.ulps) * calculator_.last_place(0) +
                    4 * arithmetic_.compute.underflow;
    if (is_weighted()) {
      // The running result may be renormalised at every key, a masked one included. It is
      // stored in the product, and perhaps in the sum as well.
      const bool is_stored = arithmetic_.store.precision < arithmetic_.compute.precision;
      of_weighting_ = compound(growth(compound(of_division_, 2 * unit_), length),
                               is_stored ? growth(arithmetic_.store.unit, 2) : 0);
      absolute += is_stored ? arithmetic_.store.underflow : 0;
    }
    absolute_ = absolute;
  }

  // Takes score_at(i) for each element. False if H lacks the range for this row.
  template <class ScoreAt>
  bool read(ScoreAt score_at) {
    for (size_t i = 0; i < scores_.size(); ++i) scores_[i] = score_at(i);
    survey();
    if (is_special()) return true;
    // Each larger element that comes later rescales what has been summed.
    const auto near = std::ranges::count_if(
        scores_, [&](const Score& x) { return x.centre + x.radius >= lowest_top_ - kNear; });
    const std::array<H, 3> spreads{least_spread_, spread_after(near - 1), most_spread_};
    is_tame_ = most_spread_ < kTame;
    for (size_t i = 0; i < scores_.size(); ++i) {
      const H lowest = scores_[i].centre - scores_[i].radius;
      const H spread = spreads[lowest >= highest_top_ ? 0 : lowest >= lowest_top_ - kNear ? 1 : 2];
      terms_[i] = std::isfinite(scores_[i].centre) ? weighed(i, spread) : Term{};
    }
    add_up();
    if (use_ == RowUse::kLogarithms) take_logarithm();
    return kIsWide || (is_tame_ && shared_ < kTame);
  }

  Score probability(size_t i) const {
    if (is_special()) return special();
    const Term& term = terms_[i];
    if (!calculator_.has_doubts()) return {term.low / low_};
    if (std::isinf(scores_[i].centre)) return {.also = also_};
    // The score's own error is the same above and below the line. That of its exponential is not.
    const H slack = high_ * 2 * std::numeric_limits<H>::epsilon();
    const H spread = term.spread * term.spread;
    H low = term.low / (term.low * spread + (high_ - term.high) + slack);
    H high = term.high / (term.high / spread + std::max<H>(low_ - term.low - slack, 0));
    low = std::max<H>((term.low > 0 ? low : 0) / shared_ - absolute_, 0);
    high = std::min<H>(term.high > 0 ? high : 0, 1) * shared_ + absolute_;
    // Past overflow a larger end admits nothing more, and a double could not hold its centre.
    high = std::min(high, beyond_);
    const H centre = (low + high) / 2;
    return {centre, std::max(std::abs(high - centre), std::abs(centre - low)), also_, shared_ > 2};
  }

  Score log_of_sum() const {
    if (has_nan_) return {NAN};
    if (!is_unknown_ && std::isinf(top_)) return {top_, 0, also_};
    return is_special() ? kUnknown : around(top_, 1, 0);
  }

  Score log_probability(size_t i) const {
    if (is_special()) return special();
    const Score& score = scores_[i];
    if (std::isinf(score.centre)) return {score.centre, 0, also_};
    const H gap = score.centre - top_;
    return around(gap, -1, score.radius + unit_ * (2 * std::abs(score.centre) - 3 * gap));
  }

 private:
  static constexpr bool kIsWide = std::is_same_v<H, Wide>;
  // Any line between the terms that decide a sum and the rest gives a sound bound.
  static constexpr H kNear = 20;
  // An exponent that is this uncertain leaves nothing known of its row.
  static constexpr H kHopeless = 1000;
  // A double serves while every uncertain factor and exponent is below this. It takes a term for
  // zero from the second on, which is far below what any narrower type can hold.
  static constexpr H kTame = 4;
  static constexpr H kVanishing = -750;
  static constexpr Score kUnknown{.also = kAnything};

  struct Term {
    H low = 0;
    H high = 0;
    H spread = 1;  // the factor by which one evaluation may differ from the true exponential
  };

  bool is_weighted() const { return use_ == RowUse::kWeights; }
  bool is_special() const { return has_nan_ || is_unknown_ || std::isinf(top_); }
  Score special() const { return is_unknown_ && !has_nan_ ? kUnknown : Score{NAN}; }

  void survey() {
    top_ = lowest_top_ = highest_top_ = -HUGE_VAL;
    has_nan_ = is_unknown_ = false;
    also_ = 0;
    H least = 0;
    for (size_t i = 0; i < scores_.size(); ++i) {
      const Score& score = scores_[i];
      has_nan_ = has_nan_ || std::isnan(score.centre);
      is_unknown_ = is_unknown_ || score.also != 0;
      if (score.centre > top_) std::tie(top_, top_position_) = std::pair(score.centre, i);
      lowest_top_ = std::max(lowest_top_, score.centre - score.radius);
      highest_top_ = std::max(highest_top_, score.centre + score.radius);
      least = std::min(least, score.centre);
    }
    const Step& step = arithmetic_.compute;
    if (step.may_overflow_to_nan && !(top_ - least <= step.largest)) also_ = Doubt::kNan;
    if (is_weighted() && 2 * std::abs(top_) > step.largest) is_unknown_ = true;
    // A backend that saturates takes an infinity for a number.
    if (std::isinf(top_) && (is_weighted() || step.may_saturate)) is_unknown_ = true;
  }

  // Of an exponential that is rescaled so many times.
  H spread_after(int64_t rescalings) const {
    if (!calculator_.has_doubts()) return 1;
    const Wide error = compound(growth(of_exp_, rescalings + 1),
                                growth(std::max<Wide>(unit_, arithmetic_.add.unit), rescalings));
    return error < 0.5 ? 1 / (1 - error) : std::pow(1 + error, 4);
  }

  Term weighed(size_t i, H spread) {
    const Score& score = scores_[i];
    const H gap = score.centre - top_;
    const H doubt_of_top = highest_top_ - lowest_top_;
    // The difference is rounded, and in base 2 so are both scores and the constant.
    H own = i == top_position_ || (gap == 0 && doubt_of_top == 0)
                ? 0
                : unit_ * (std::abs(score.centre) + std::abs(top_) - 3 * gap + 3 * doubt_of_top);
    // Parts of a row may be merged by their logarithms.
    if (is_weighted()) own += 2 * unit_ * std::abs(top_) + of_merging_;
    const H error = score.radius + own;
    if (!kIsWide && gap + error < kVanishing) return {};
    if (error < 0x1p-10) {
      const H value = kIsWide ? calculator_.exact(Function::kExp, gap) : std::exp(gap);
      return {value * (1 - error) / spread, value * (1 + error + error * error) * spread,
              spread * (1 + 2 * own)};
    }
    is_tame_ = is_tame_ && error < kTame;
    is_unknown_ = is_unknown_ || (is_weighted() && gap + error > kHopeless);
    const auto power = [](H x) {
      return x < -10 * kHopeless ? 0 : std::exp(std::min(x, kHopeless));
    };
    return {power(gap - error) / spread, power(gap + error) * spread, spread * power(own)};
  }

  H logarithm_error(H logarithm) const {
    if (!calculator_.has_doubts()) return 0;
    return (of_logarithm_ + 4 * unit_) * std::abs(logarithm) +
           std::max(calculator_.budget(Function::kLog).absolute,
                    calculator_.budget(Function::kLog2).absolute);
  }

  void add_up() {
    // A double would lose small terms of a very long row.
    Wide low = 0;
    Wide high = 0;
    for (const Term& term : terms_) {
      low += term.low;
      high += term.high;
    }
    low_ = low;
    high_ = high;
    if (!calculator_.has_doubts()) return;
    const Step& add = arithmetic_.add;
    const Step& compute = arithmetic_.compute;
    const auto length = static_cast<H>(
        std::ranges::count_if(scores_, [](const Score& x) { return std::isfinite(x.centre); }));
    // Adding a small term loses no more than the term, unless it may be rounded away from zero.
    const H small = add.may_round_outward ? -1 : add.unit * low_ / length;
    const H large =
        std::ranges::count_if(terms_, [=](const Term& term) { return term.high > small; });
    const Wide of_all = growth(add.unit, length);
    Wide error =
        compound(std::min(of_all, growth(add.unit, large + 1) + add.unit * of_all), compute.unit);
    const std::optional<Narrowing>& narrowing = arithmetic_.narrowing;
    if (narrowing) error = compound(error, narrowing->unit);
    error = compound(compound(error, of_weighting_),
                     length * (absolute_ + add.underflow + (narrowing ? narrowing->underflow : 0)));
    sum_error_ = error;
    error = compound(error, of_division_);
    // A sum of terms above zero is at least its largest.
    shared_ = error < 0.5 ? 1 / (1 - error) : std::max<Wide>(1 + error, 2 * length);
    is_unknown_ = is_unknown_ ||
                  length * (1 + std::min<Wide>(of_all, 1)) > std::min(add.largest, compute.largest);
  }

  void take_logarithm() {
    const H most = sum_error_ < 0.5 ? -std::log1p(-sum_error_) : std::log(shared_);
    const H low = calculator_.exact(Function::kLog, low_);
    const H high = calculator_.exact(Function::kLog, high_);
    logarithm_ = {(low + high) / 2,
                  (high - low) / 2 + most + logarithm_error(std::max(high, -low))};
  }

  // base + sign * log(sum), where the largest element is added to or taken from either part.
  Score around(H base, int sign, H error) const {
    const H centre = base + sign * logarithm_.centre;
    if (!calculator_.has_doubts()) return {centre};
    const H radius = logarithm_.radius + error + unit_ * (4 * std::abs(top_) + std::abs(base));
    return std::isfinite(radius) ? Score{centre, radius, also_, shared_ > 2} : kUnknown;
  }

  // These hold for every row.
  Calculator calculator_;
  Arithmetic arithmetic_;
  H unit_;
  H of_exp_;
  H of_division_;
  H of_logarithm_;
  H beyond_;
  RowUse use_;
  H of_merging_;
  H least_spread_;
  H most_spread_;
  H of_weighting_ = 0;
  H absolute_;  // by which any probability may be off

  std::vector<Score> scores_;
  std::vector<Term> terms_;
  // The largest centre, and the least and the most that the largest score may be.
  H top_ = 0;
  H lowest_top_ = 0;
  H highest_top_ = 0;
  size_t top_position_ = 0;
  bool has_nan_ = false;
  bool is_unknown_ = false;
  bool is_tame_ = true;
  unsigned also_ = 0;
  // Of the sum of the terms.
  H low_ = 0;
  H high_ = 0;
  H sum_error_ = 0;
  Score logarithm_;
  H shared_ = 1;  // the factor by which any probability may be off besides
};

}  // namespace opconform
