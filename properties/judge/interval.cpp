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

// The usual cases, without the cost of rounding both ends.
template <class H>
bool is_plainly_inside(DType real, double value, H centre, H radius) {
  const auto narrow = static_cast<double>(centre);
  const H error = std::abs(value - centre);
  return (error <= radius / 2 && std::isfinite(error)) ||
         (real != DType::kFloat64 && (radius > 0 || narrow == centre) &&
          value == round_to(real, narrow));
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
  if (is_plainly_inside(dtype_, value, interval.centre, interval.radius)) return Fit::kInside;
  if (admits(value, interval, kRadiusScale - doubt_)) return Fit::kInside;
  return admits(value, interval, kRadiusScale + doubt_) ? Fit::kUndecided : Fit::kOutside;
}

template <class H>
H Comparison::room(double value, H radius, unsigned also) const {
  const Format& format = row_of(dtype_).format;
  if (!(std::abs(value) < format.largest) || (also & Interval::kAnyFinite) != 0 ||
      (value == 0 && last_.may_flush)) {
    return HUGE_VAL;
  }
  const H places = power_of_two((last_.may_round_inward ? 1 : 0) - format.precision);
  return radius * H{kRadiusScale} + places * std::max(std::abs(value), format.smallest_normal);
}

Wide Comparison::room(double value, const Interval& interval) const {
  return room(value, interval.radius, interval.also);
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

struct Comparison::Findings {
  void add(Fit fit, int64_t flat, const Interval& interval) {
    is_undecided = is_undecided || fit == Fit::kUndecided;
    if (fit == Fit::kOutside && wrong++ == 0) std::tie(first, of_first) = std::pair(flat, interval);
  }

  int64_t wrong = 0;
  int64_t first = 0;
  Interval of_first;
  // How much of its room a value uses: 0 at the centre, 1 at an end.
  double worst_share = 0;
  bool is_undecided = false;
};

// H holds each centre exactly.
template <class H>
void Comparison::place_reals(const Tensor& output, const Enclosure& expected,
                             Findings& findings) const {
  const std::span<const Doubt> doubts = expected.doubts();
  const Doubt none;
  double worst = 0;
  std::vector<double> values;
  for (int64_t first = 0; first < output.size(); first += kBlock) {
    values.resize(std::min(kBlock, output.size() - first));
    output.read(first, values);
    const std::vector<H> centres = expected.centres<H>(first, std::ssize(values));
    for (size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      const H centre = centres[i];
      if (value == centre) continue;
      const Doubt& doubt = doubts.empty() ? none : doubts[first + i];
      const auto radius = static_cast<H>(doubt.radius);
      const H error = std::abs(value - centre);
      if (!is_plainly_inside(dtype_, value, centre, radius)) {
        const Interval interval{doubt, centre};
        findings.add(fit(value, interval), first + static_cast<int64_t>(i), interval);
      }
      const H allowed = room(value, radius, doubt.also);
      if (error > worst * allowed && std::isfinite(centre))
        worst = static_cast<double>(std::min<H>(error / allowed, 1e300));
    }
  }
  findings.worst_share = worst;
}

Verdict Comparison::judge(std::string_view name, const Tensor& output,
                          const Enclosure& expected) const {
  const std::vector<Doubt>& doubts = expected.doubts();
  Findings findings;
  if (!is_real(dtype_)) {
    const std::vector<int64_t> values = output.integers();
    for_each_centre<Wide>(expected, [&](int64_t flat, Wide centre) {
      if (values[flat] == centre) return;
      const Interval interval{doubts.empty() ? Doubt{} : doubts[flat], centre};
      findings.add(fit(values[flat], interval), flat, interval);
    });
  } else if (expected.fits_doubles() && dtype_ != DType::kFloat64) {
    place_reals<double>(output, expected, findings);
  } else {
    place_reals<Wide>(output, expected, findings);
  }

  const auto proves_nothing = [](const Doubt& doubt) {
    return doubt.slack || (doubt.also & Doubt::kAnyFinite) != 0;
  };
  Verdict verdict;
  if (findings.wrong > 0) {
    verdict =
        wrong_element(name, output, findings.first, expectation(findings.of_first), findings.wrong);
  } else if (findings.is_undecided) {
    verdict.outcome = Outcome::kUndecided;
  } else if (!doubts.empty() && std::ranges::all_of(doubts, proves_nothing)) {
    verdict.outcome = Outcome::kInconclusive;
  }
  verdict.worst_share = findings.worst_share;
  return verdict;
}

}  // namespace opconform
