// Which steps of a sliding window fall inside an axis, and not on its padding.
#pragma once

#include <algorithm>

#include "impl/cpu/machine.hpp"

namespace opconform::impl::cpu {

struct Range {
  int64_t first, end;
};

// The i from 0 to `count` for which start + i * step is from 0 to `extent`.
inline Range inside(int64_t start, int64_t step, int64_t count, int64_t extent) {
  const int64_t end = start >= extent ? 0 : std::min(count, ceil_div(extent - start, step));
  return {std::min(end, start >= 0 ? 0 : ceil_div(-start, step)), end};
}

}  // namespace opconform::impl::cpu
