#include "properties/judge/interval.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "properties/explain/describe.hpp"

namespace opconform {
namespace {

// A radius is itself computed in floating point, and the centre is rounded to Wide. With 11 spare
// bits, neither can err by more than this share of the radius (docs/method/bounds.md).
constexpr Wide kOwnError = 0x1p-9;
// The reference in hardware floats is one more conforming backend, with a unit 2^-11 times as large
// or smaller. Its centre is therefore within this share of the radius from the precise one.
constexpr Wide kHardwareDoubt = 0x1p-8;
constexpr Wide kRadiusScale = 1 + kOwnError;

unsigned flag_of(double special) {
  if (std::isnan(special)) return Interval::kNan;
  return special > 0 ? Interval::kPlusInfinity : Interval::kMinusInfinity;
}

}  // namespace

Comparison::Comparison(DType dtype, const Contract& contract, Tier tier)
    : dtype_(dtype),
      last_(is_real(dtype) ? step_in(dtype, contract) : Step{}),
      tiny_(flush_threshold(dtype, contract)),
      doubt_(tier == Tier::kHardware ? kHardwareDoubt : 0) {}

std::pair<double, double> Comparison::ends(const Interval& interval, Wide radius_scale) const {
  const auto rounded = [&](Wide end, Direction outward, bool outward_is_toward_zero) {
    const bool directed = outward_is_toward_zero ? last_.may_round_inward : last_.may_round_outward;
    return round_to(dtype_, end, directed ? outward : Direction::kNearest);
  };
  const Wide radius = std::isfinite(interval.centre) ? interval.radius * radius_scale : 0;
  const Wide low = interval.centre - radius;
  const Wide high = interval.centre + radius;
  return {rounded(low, Direction::kDown, low > 0), rounded(high, Direction::kUp, high < 0)};
}

bool Comparison::admits(double value, const Interval& interval, Wide radius_scale) const {
  const bool finite = std::isfinite(value);
  if ((interval.also & (finite ? Interval::kAnyFinite : flag_of(value))) != 0) return true;
  if ((interval.also & Interval::kAnyTiny) != 0 && std::abs(value) < tiny_) return true;
  if (std::isnan(interval.centre)) return std::isnan(value);
  const auto [low, high] = ends(interval, radius_scale);
  if (low <= value && value <= high) return true;
  const Format& format = format_of(dtype_);
  if (std::isnan(value)) {
    const bool is_flagged =
        (interval.also & (Interval::kPlusInfinity | Interval::kMinusInfinity)) != 0;
    return (last_.may_overflow_to_nan || !format.has_infinity) &&
           (is_flagged || std::isinf(low) || std::isinf(high));
  }
  if (std::abs(value) == format.largest && last_.may_saturate) {
    return (interval.also & flag_of(value)) != 0 || (value > 0 ? high > value : low < value);
  }
  // Hardware may decide that a result is tiny before it rounds it up to the smallest normal.
  return value == 0 && last_.may_flush &&
         std::abs(interval.centre) - interval.radius * radius_scale < format.smallest_normal;
}

Comparison::Fit Comparison::fit(Wide given, const Interval& interval) const {
  if (!is_real(dtype_)) {
    const bool is_admitted = std::abs(given - interval.centre) <= interval.radius ||
                             (interval.also & Interval::kAnyFinite) != 0;
    return is_admitted ? Fit::kInside : Fit::kOutside;
  }
  const auto value = static_cast<double>(given);
  // The usual cases, without the cost of rounding both ends.
  const auto centre = static_cast<double>(interval.centre);
  if (std::abs(value - interval.centre) <= interval.radius / 2 ||
      (dtype_ != DType::kFloat64 && (interval.radius > 0 || centre == interval.centre) &&
       value == round_to(dtype_, centre))) {
    return Fit::kInside;
  }
  if (admits(value, interval, kRadiusScale - doubt_)) return Fit::kInside;
  return admits(value, interval, kRadiusScale + doubt_) ? Fit::kUndecided : Fit::kOutside;
}

Wide Comparison::room(double value, const Interval& interval) const {
  const Format& format = format_of(dtype_);
  if (!(std::abs(value) < format.largest) || (interval.also & Interval::kAnyFinite) != 0 ||
      (value == 0 && last_.may_flush)) {
    return HUGE_VALL;
  }
  const Wide places = last_.may_round_inward ? 2 : 1;
  const Wide last_rounding = places * std::max(std::abs(value), format.smallest_normal) /
                             static_cast<Wide>(uint64_t{1} << format.precision);
  return interval.radius * kRadiusScale + last_rounding;
}

double Comparison::share(double value, const Interval& interval) const {
  const Wide allowed = room(value, interval);
  if (std::isinf(allowed) || !std::isfinite(interval.centre)) return 0;
  return static_cast<double>(std::min<Wide>(std::abs(value - interval.centre) / allowed, 1e300));
}

std::pair<double, double> Comparison::span_of(const Interval& interval) const {
  auto [low, high] = ends(interval, kRadiusScale + doubt_);
  double reach = (interval.also & Interval::kAnyTiny) != 0 ? tiny_ : 0;
  if ((interval.also & Interval::kAnyFinite) != 0) reach = format_of(dtype_).largest;
  return reach == 0 ? std::pair(low, high)
                    : std::pair(std::fmin(low, -reach), std::fmax(high, reach));
}

std::string Comparison::expectation(const Interval& interval) const {
  if (!is_real(dtype_)) {
    const auto text_of = [&](Wide end) {
      return element_text(Tensor::of_integers(dtype_, {}, {static_cast<int64_t>(end)}), 0);
    };
    return (interval.radius == 0 ? "exactly "
                                 : text_of(interval.centre - interval.radius) + " to ") +
           text_of(interval.centre + interval.radius);
  }
  const auto [low, high] = ends(interval, kRadiusScale);
  if (low == high && std::isinf(low) && !format_of(dtype_).has_infinity) return "nan";
  std::string text = number_text(dtype_, low);
  if (low < high) {
    text += " to " + number_text(dtype_, high);
  } else if (std::isfinite(low)) {
    text.insert(0, "exactly ");
  }
  if ((interval.also & Interval::kAnyFinite) != 0) text = "a finite value";
  if ((interval.also & Interval::kPlusInfinity) != 0 && high < HUGE_VAL) text += " or inf";
  if ((interval.also & Interval::kMinusInfinity) != 0 && low > -HUGE_VAL) text += " or -inf";
  if ((interval.also & Interval::kNan) != 0 && !std::isnan(low)) text += " or nan";
  return text;
}

Verdict Comparison::judge(std::string_view name, const Tensor& output,
                          std::span<const Interval> intervals) const {
  Verdict verdict;
  int64_t first = 0;
  int64_t wrong = 0;
  double worst_share = 0;
  bool undecided = false;
  bool decisive = intervals.empty();
  const auto place = [&](int64_t flat, auto value) {
    const Interval& interval = intervals[flat];
    decisive = decisive || (!interval.slack && (interval.also & Interval::kAnyFinite) == 0);
    if (value == interval.centre) return;
    const Fit placed = fit(value, interval);
    undecided = undecided || placed == Fit::kUndecided;
    if (placed == Fit::kOutside && wrong++ == 0) first = flat;
    if (is_real(dtype_)) worst_share = std::max(worst_share, share(value, interval));
  };
  is_real(dtype_) ? for_each_centre<double>(output, place)
                  : for_each_centre<int64_t>(output, place);
  if (wrong > 0) {
    verdict = wrong_element(name, output, first, expectation(intervals[first]), wrong);
  } else if (undecided) {
    verdict.outcome = Outcome::kUndecided;
  } else if (!decisive) {
    verdict.outcome = Outcome::kInconclusive;
  }
  verdict.worst_share = worst_share;
  return verdict;
}

}  // namespace opconform
