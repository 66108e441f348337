#include "properties/generate/values/rows.hpp"

#include <algorithm>
#include <cstring>

namespace opconform::builder {
namespace {

// The chosen sort, then the sharpest, then the others by weight.
std::vector<Filler> company_of(Stream& random, Filler fill, const std::vector<Sort>& sorts) {
  // A backend may take a slower path for a tensor that holds a NaN, so half hold none.
  const bool is_finite = random.chance(0.5);
  std::vector<Filler> fills{fill};
  if (fill != sorts[0].fill) fills.push_back(sorts[0].fill);
  std::vector<Filler> urn;
  for (const Sort& sort : std::span(sorts).subspan(1)) {
    if (sort.fill != fill && (sort.is_finite || !is_finite))
      urn.insert(urn.end(), sort.weight, sort.fill);
  }
  while (!urn.empty()) std::erase(urn, fills.emplace_back(random.pick(urn)));
  return fills;
}

template <size_t kWidth>
void interleave(Tensor& tensor, const Grouping& grouping, std::vector<const std::byte*> next) {
  std::byte* target = tensor.bytes().data();
  for (int64_t first = 0; first < tensor.size(); first += kBlock) {
    for (const int32_t output :
         grouping.outputs_of(first, std::min(kBlock, tensor.size() - first))) {
      std::memcpy(target, next[output], kWidth);
      next[output] += kWidth;
      target += kWidth;
    }
  }
}

}  // namespace

void fill_rows(Draw& draw, Tensor& tensor, const std::vector<bool>& folded, Fold fold, DType result,
               Filler fill, bool mixed, std::optional<int> variety) {
  if (tensor.size() == 0) return;
  const auto paint = [&](Tensor& target, const std::vector<bool>& axes, Filler filler) {
    Canvas canvas(target, axes, fold, result, draw,
                  variety.value_or(draw.data.integer(0, 1 << 20)));
    filler(canvas);
  };
  // Most values have no conversion to an integer.
  if (is_real(tensor.dtype()) && adds(fold) && !is_real(result))
    return paint(tensor, folded, converted_values);
  if (adds(fold) && result != tensor.dtype() && fill == sharp_values && draw.data.chance(0.3)) {
    fill = converted_values;
  }
  const Grouping grouping(tensor.shape(), folded);
  const std::vector<Filler> fills = company_of(draw.data, fill, sorts_for(fold, tensor.dtype()));
  if (!mixed || grouping.outputs() < 2 || fills.size() < 2) return paint(tensor, folded, fill);

  std::vector<std::vector<int64_t>> outputs(fills.size());
  const int64_t start = draw.data.integer(0, grouping.outputs() - 1);
  for (int64_t i = 0, turn = 0; i < grouping.outputs(); ++i) {
    const int64_t other = 1 + turn % (std::ssize(fills) - 1);
    const bool is_chosen = i == 0 || draw.data.chance(i == 1 ? 0.3 : 0.45);
    outputs[is_chosen ? 0 : other].push_back((start + i) % grouping.outputs());
    turn += is_chosen ? 0 : 1;
  }
  const int64_t width = size_of(tensor.dtype());
  std::vector<Tensor> parts;
  parts.reserve(fills.size());
  std::vector<const std::byte*> rows(grouping.outputs());
  for (size_t sort = 0; sort < fills.size(); ++sort) {
    if (outputs[sort].empty()) continue;
    Tensor& part =
        parts.emplace_back(tensor.dtype(), Shape{std::ssize(outputs[sort]), grouping.length()});
    paint(part, {false, true}, fills[sort]);
    for (int64_t row = 0; row < part.extent(0); ++row) {
      rows[outputs[sort][row]] = part.bytes().data() + row * grouping.length() * width;
    }
  }
  const auto copy = width == 1   ? interleave<1>
                    : width == 2 ? interleave<2>
                    : width == 4 ? interleave<4>
                                 : interleave<8>;
  copy(tensor, grouping, std::move(rows));
}

}  // namespace opconform::builder
