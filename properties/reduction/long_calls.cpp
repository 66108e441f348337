#include "properties/reduction/long_calls.hpp"

#include <algorithm>
#include <array>

#include "properties/generate/values/exact_terms.hpp"
#include "properties/reduction/calls.hpp"

namespace opconform::reduction {
namespace {

constexpr int64_t k2To20 = int64_t{1} << 20;

// Kernels seldom differ in structure from type to type, so the costliest sizes go to two types.
bool gets_costly_sizes(const Setting& setting) {
  const auto has = [&](DType dtype) { return setting.backend_has(dtype); };
  const auto earlier = std::ranges::count_if(all_dtypes().begin(),
                                             std::ranges::find(all_dtypes(), setting.dtype), has);
  return setting.effort == Effort::kDeep || (setting.effort == Effort::kStandard && earlier < 2);
}

}  // namespace

Form threaded_form(Draw& draw) {
  const Placement placement = next_placement(draw);
  const int64_t outputs = placement == Placement::kWhole ? 1 : draw.pick<int64_t>({4, 4, 64});
  return placed(draw, placement, past(draw, k2To16 / outputs), outputs);
}

Call long_call(Draw& draw) {
  using enum Placement;
  struct Size {
    Placement placement;
    int64_t length;
    int64_t outputs;
    // Wraps a counter to zero, and lets a mean be exact with every term non-zero.
    bool is_power_of_two = false;
  };
  const int64_t far = gets_costly_sizes(draw.setting) ? k2To20 : 2 * k2To16;
  const std::array<Size, kLongCases> sizes{{{kInner, k2To16, 3},
                                            {kOuter, k2To16, 3},
                                            {kMiddle, k2To16, 4},
                                            {kSplit, k2To16, 2},
                                            {kInner, k2To16, 2, true},
                                            {kOuter, k2To16, 2, true},
                                            {kWhole, k2To20, 1},
                                            {kWhole, far, 1, true},
                                            {kOuter, far, 2},
                                            {kInner, far, 2}}};
  const Size& size = sizes[draw.index % sizes.size()];
  const int64_t base = draw.setting.effort == Effort::kDeep ? draw.limit(size.length) : size.length;
  const int64_t length = size.is_power_of_two ? base : past(draw, base);
  return filled(draw, placed(draw, size.placement, length, size.outputs));
}

Call wide_call(Draw& draw) {
  const auto placement = static_cast<Placement>(draw.index % 3);
  const int turn = draw.index % kWideCases;
  if (turn < 3) {
    const int64_t outputs = past(draw, k2To16);
    return filled(draw, placed(draw, placement, draw.integer(2, 3), outputs));
  }
  // Tiled kernels start where neither side is short.
  const bool is_square = turn >= 6 && gets_costly_sizes(draw.setting);
  const int64_t outputs = past(draw, is_square ? 1024 : int64_t{32} << draw.integer(0, 7));
  const int64_t length = past(draw, is_square ? 1024 : draw.limit(2 * k2To16) / outputs);
  return filled(draw, placed(draw, placement, length, outputs));
}

Call accumulator_call(Draw& draw) {
  const bool is_mean = reducer_of(draw.setting) == Reducer::kMean;
  const Placement placement = next_placement(draw);
  if (draw.index % 4 == 0) {
    // Past where a 16-bit type stops counting, and for a mean past where float16 ends.
    const int64_t stall = draw.setting.dtype == DType::kBFloat16 ? 256 : 2048;
    const int64_t far = is_mean ? k2To16 : 8192;
    const int64_t length = past(draw, draw.index % 8 == 0 ? stall + 2 : far);
    return filled(draw, placed(draw, placement, length, draw.integer(2, 4)), all_ones);
  }
  // Each scale in turn, from 4 terms to past 2^17.
  const int64_t scale = std::min(int64_t{4} << draw.index * 7 % 33 / 2, draw.limit(2 * k2To16));
  const int64_t length = draw.chance(is_mean ? 0.7 : 0.2) ? scale : scale + draw.extent(scale / 2);
  const int64_t outputs = 1 + draw.extent(std::min<int64_t>(k2To16 / 4 / length, 40));
  return filled(draw, placed(draw, placement, length, outputs), fill_cancelling_terms);
}

Call counter_call(Draw& draw) {
  // A count that wraps to exactly zero is the only one that `any` can show.
  constexpr std::array<int64_t, 3> kLimits{256, k2To16, 2048};
  int64_t length = kLimits[draw.index % kLimits.size()];
  if (reducer_of(draw.setting) != Reducer::kAny) length = past(draw, length) | 1;
  return filled(draw, placed(draw, next_placement(draw), length, 2), counted_values);
}

// Odd and past 2^24, so float32 cannot hold the count; and 255 times it is past 2^32.
Call huge_call(Draw& draw) {
  const int64_t length = (16 * k2To20 + 2 * k2To16 + draw.extent(k2To16)) | 1;
  return filled(draw, {{length}}, counted_values);
}

}  // namespace opconform::reduction
