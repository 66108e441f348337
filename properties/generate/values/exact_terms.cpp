#include "properties/generate/values/exact_terms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "properties/generate/values/palettes.hpp"
#include "reference/enclosure/arithmetic.hpp"

namespace opconform::builder {
namespace {

constexpr int64_t kMaxAmplitude = 30;
// The palette's entry for m quanta is kZero + m.
constexpr int64_t kZero = kMaxAmplitude;

int64_t whole_power(int exponent) { return int64_t{1} << exponent; }
int floor_log2(int64_t value) { return std::bit_width(static_cast<uint64_t>(value)) - 1; }

// How much an output's terms may add up to, in quanta, before the bound would hide one of them.
// This only steers the generator: the judge works out each bound from the case.
class Room {
 public:
  explicit Room(const Canvas& canvas)
      : visible(whole_power(format_of(canvas.result).precision - 1)) {
    const Arithmetic arithmetic(canvas.result, canvas.contract);
    const Step& division = division_of(arithmetic);
    const auto length = static_cast<uint64_t>(canvas.length());
    exact_ = whole_power(arithmetic.add.precision);
    most_ = is_signed(canvas.dtype()) ? exact_ : std::min(exact_, visible);
    if (canvas.fold != Fold::kMean) return;
    rounds_ = !std::has_single_bit(length) || length > division.largest;
    most_ = std::min(most_, whole_power(division.precision - (rounds_ ? 4 : 0)));
  }

  int64_t magnitude_for(int64_t terms) const {
    return rounds_ ? std::min(most_, exact_ / (4 * terms)) : most_;
  }

  const int64_t visible;  // the largest total

 private:
  int64_t exact_;
  int64_t most_;
  bool rounds_ = false;
};

Tensor multiples(const Canvas& canvas) {
  // A long float16 mean would otherwise be lost to underflow.
  const double quantum =
      is_real(canvas.dtype()) && canvas.fold == Fold::kMean && canvas.length() > 1024 ? 16 : 1;
  std::vector<double> values;
  for (int64_t m = -kMaxAmplitude; m <= kMaxAmplitude; ++m) values.push_back(m * quantum);
  return palette_of(canvas.dtype(), values);
}

// Each output's total is a random walk that is turned back before it leaves the visible range.
void fill_densely(Canvas& canvas, const Tensor& palette, int64_t amplitude, int64_t visible) {
  const bool has_signs = is_signed(canvas.dtype());
  const int64_t turn = std::min<int64_t>(visible / 2, 500);
  std::vector<int32_t> totals(canvas.outputs());
  std::array<uint8_t, kBlock> entries{};
  Stream random(canvas.random.bits());
  for (int64_t first = 0; first < canvas.size(); first += kBlock) {
    const int64_t count = std::min(kBlock, canvas.size() - first);
    const std::vector<int32_t> outputs = canvas.grouping.outputs_of(first, count);
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bits = random.bits();
      int32_t& total = totals[outputs[i]];
      auto term = 1 + static_cast<int32_t>((bits >> 32) * amplitude >> 32);
      const int32_t falls = std::abs(total) > turn ? total > 0 : bits & 1;
      // Without signs, zeros are what tells one position from another.
      term *= has_signs ? 1 - 2 * falls : (bits & 6) != 0;
      total += term;
      entries[i] = kZero + term;
    }
    canvas.paint(first, palette, std::span(entries).first(count));
  }
}

// Up to `count` distinct terms: both ends, then the edges of tiles and places at random.
std::vector<int64_t> telling_terms(Canvas& canvas, int64_t count) {
  std::vector<int64_t> terms{0, canvas.length() - 1};
  while (std::ssize(terms) < count) terms.push_back(canvas.random.position(canvas.length()));
  std::ranges::sort(terms);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  return terms;
}

void fill_sparsely(Canvas& canvas, const Tensor& palette, const Room& room) {
  int64_t most = 2;
  while (room.magnitude_for(2 * most) >= 4 * most && 2 * most <= canvas.length()) most *= 2;
  for (int64_t output = 0; output < canvas.outputs(); ++output) {
    // Few terms of one sign show a wrong divisor. Terms that cancel leave its error nothing to
    // multiply, so they show a lost term even where the count may be rounded.
    const bool cancels = is_signed(canvas.dtype()) && canvas.random.chance(0.7);
    const int64_t limit = cancels ? most : std::min<int64_t>(most, 16);
    const int64_t count = canvas.random.chance(0.5) ? limit : canvas.random.extent(limit);
    const std::vector<int64_t> terms = telling_terms(canvas, count);
    int64_t total = 0;
    for (const int64_t term : terms) {
      int64_t value = canvas.random.integer(1, 2);
      if (cancels && std::abs(total) <= 2) value *= canvas.random.pick({-1, 1});
      if (cancels && total > 2) value = -value;
      if (cancels && term == terms.back() && total != 0) value = -total;
      total += value;
      canvas.put(output, term, palette, kZero + value);
    }
  }
}

// Entry 0 is one quantum. Each odd entry is minus the one before it.
Tensor cancelling_pairs(Canvas& canvas, int bits) {
  const Format& input = format_of(canvas.dtype());
  const Format& result = format_of(canvas.result);
  const int precision = std::min(input.precision, result.precision);
  const int top = std::min(input.max_exponent, result.max_exponent);
  bits = std::min(bits, top - std::max(input.min_exponent, result.min_exponent));
  // At the top of float16's range, partial sums need a wider exponent as well.
  const bool is_high = top == format_of(DType::kFloat16).max_exponent && canvas.random.chance(0.4);
  const int scale = is_high ? top - bits : std::min(0, top - bits);
  std::vector<double> values;
  for (int pair = 0; pair < 32; ++pair) {
    const int width = pair % 4 == 0 ? canvas.random.integer(0, bits) : bits;
    int64_t value = pair == 0 ? 1 : canvas.random.integer(1, whole_power(width));
    value -= value % whole_power(std::max(floor_log2(value) + 1 - precision, 0));
    values.insert(values.end(), {std::ldexp(value, scale), -std::ldexp(value, scale)});
  }
  return palette_of(canvas.dtype(), values);
}

}  // namespace

void fill_visible_terms(Canvas& canvas) {
  if (canvas.size() == 0) return;
  const Room room(canvas);
  const Tensor palette = multiples(canvas);
  const int64_t affordable = room.magnitude_for(canvas.length()) / canvas.length();
  if (affordable == 0) return fill_sparsely(canvas, palette, room);
  // Short sums fit the result type in any order, which leaves narrow accumulators to their own
  // check.
  const int64_t wanted = std::clamp<int64_t>(room.visible / canvas.length(), 3, kMaxAmplitude);
  fill_densely(canvas, palette, std::min(wanted, affordable), room.visible);
}

void widen_terms(Canvas& canvas) {
  const int exact = Arithmetic(canvas.result, canvas.contract).add.precision;
  if (exact < format_of(DType::kFloat32).precision) return;
  const int bits = std::min(
      {format_of(canvas.dtype()).precision, format_of(canvas.result).precision, exact - 2});
  const int64_t wide =
      whole_power(bits - 1) + 2 * canvas.random.integer(0, whole_power(bits - 4)) + 1;
  // A 16-bit sum cannot count on from here, and a float32 one can.
  constexpr double kHigh = 1 << 14;
  const Tensor palette = palette_of(canvas.dtype(), {static_cast<double>(wide), kHigh, -kHigh});
  const int64_t last = canvas.length() - 1;
  for (int64_t output = 0; output < canvas.outputs(); ++output) {
    canvas.put(output, last < 2 ? last : canvas.random.integer(1, last - 1), palette, 0);
    if (last < 3) continue;
    canvas.put(output, 0, palette, 1);
    canvas.put(output, last, palette, 2);
  }
}

void fill_cancelling_terms(Canvas& canvas) {
  const int64_t length = canvas.length();
  const int precision = Arithmetic(canvas.result, canvas.contract).add.precision;
  if (length > whole_power(precision)) return fill_visible_terms(canvas);
  const Tensor palette = cancelling_pairs(canvas, floor_log2(whole_power(precision) / length));
  // The negations come in another order, or the errors of rounded partial sums would cancel too.
  const int64_t pairs = (length - 1) / 2;
  const std::vector<int64_t> order = canvas.random.permutation(pairs);
  const int64_t unpaired = length - 2 * pairs;
  for (int64_t output = 0; output < canvas.outputs(); ++output) {
    for (int64_t term = 0; term < unpaired; ++term) canvas.put(output, pairs + term, palette, 0);
    for (int64_t term = 0; term < pairs; ++term) {
      const int64_t entry = 2 * canvas.random.integer(0, palette.size() / 2 - 1);
      canvas.put(output, term, palette, entry);
      canvas.put(output, pairs + unpaired + order[term], palette, entry + 1);
    }
  }
}

}  // namespace opconform::builder
