#include "impl/variants/cross/triggers.hpp"

#include <algorithm>
#include <array>

#include "impl/variants/plain/reduction.hpp"

namespace opconform::impl::variants {
namespace {

constexpr int64_t kLong = 1024;
constexpr int64_t kTile = 16;
constexpr int64_t kHighRank = 5;
// An image's side, a transformer's two widths and its vocabulary.
constexpr std::array<int64_t, 4> kModelSizes{224, 768, 3072, 50257};

bool is_reduction(Name op) { return op.starts_with("reduce_"); }

bool any_input(const Request& call, bool (*test)(const Array&)) {
  return std::ranges::any_of(call.tensors, [&](const auto& named) {
    return named.second.size() > 1 && test(named.second);
  });
}

// The stride of an axis of 1 says nothing.
bool has_strides(const Array& array, const Shape& strides) {
  const Shape own = array.strides.empty() ? row_major_strides(array.shape) : array.strides;
  for (int64_t axis = 0; axis < array.rank(); ++axis) {
    if (array.shape[axis] > 1 && own[axis] != strides[axis]) return false;
  }
  return true;
}

Shape channels_last_strides(Shape shape) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  Shape strides = row_major_strides(shape);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

bool is_view(const Array& array) { return !has_strides(array, row_major_strides(array.shape)); }

bool is_channels_last(const Array& array) {
  return array.rank() >= 4 && is_view(array) &&
         has_strides(array, channels_last_strides(array.shape));
}

bool has_long_row(const Request& call, bool) {
  if (is_reduction(call.op)) return reduced_length(call) >= kLong;
  return any_input(call, [](const Array& array) { return std::ranges::max(array.shape) >= kLong; });
}

// The basis has no matrix, and tiles its edges alone.
bool fills_tiles(const Request& call, bool) {
  const auto is_whole = [](int64_t extent) { return extent > 0 && extent % kTile == 0; };
  if (call.op.starts_with("spline_basis")) return is_whole(call["pseudo"].rows());
  return std::ranges::all_of(std::array{"x", "weight", "grad_out"}, [&](const char* name) {
    if (!call.has(name)) return true;
    const Shape& shape = call[name].shape;
    return shape.size() >= 2 && std::all_of(shape.end() - 2, shape.end(), is_whole);
  });
}

bool has_unit_axis(const Array& array) { return std::ranges::count(array.shape, 1) > 0; }

bool has_high_rank(const Array& array) { return array.rank() >= kHighRank; }

bool has_model_size(const Array& array) {
  return std::ranges::find_first_of(array.shape, kModelSizes) != array.shape.end();
}

template <bool (*test)(const Array&)>
bool on_any_input(const Request& call, bool) {
  return any_input(call, test);
}

void raise_rank(Outline& outline, size_t rank) {
  outline.leading.resize(std::max(outline.leading.size(), rank - 2), 2);
}

}  // namespace

const std::vector<Trigger>& all_triggers() {
  using Layout = Outline::Layout;
  constexpr const char* kAny = "spline_* reduce_*";
  static const std::vector<Trigger> triggers{
      {"view", "an input is not dense", kAny, on_any_input<is_view>,
       [](Outline& outline) { outline.layout = Layout::kSliced; }, true},
      {"long_row", "a row has 1024 elements or more", kAny, has_long_row,
       [](Outline& outline) { outline.length = kLong + 1; }},
      {"tiles", "each matrix is whole tiles of 16 by 16", kAny, fills_tiles,
       [](Outline& outline) {
         outline.rows = kTile;
         outline.length = std::max(outline.length / kTile, int64_t{1}) * kTile;
       }},
      {"unit_axis", "an input has an axis of 1", kAny, on_any_input<has_unit_axis>,
       [](Outline& outline) {
         outline.leading = {1};
         outline.splines = 1;
       }},
      {"channels_last", "an input is channels-last", "reduce_*", on_any_input<is_channels_last>,
       [](Outline& outline) {
         raise_rank(outline, 4);
         outline.layout = Layout::kChannelsLast;
       },
       true},
      {"high_rank", "an input has 5 axes or more", "reduce_*", on_any_input<has_high_rank>,
       [](Outline& outline) { raise_rank(outline, kHighRank); }},
      {"model_size", "an extent is 224, 768, 3072 or 50257", kAny, on_any_input<has_model_size>,
       [](Outline& outline) { outline.length = outline.length < kLong ? 224 : 3072; }},
      {"repeat", "the last call had the same shapes", kAny,
       [](const Request&, bool is_repeat) { return is_repeat; },
       [](Outline& outline) { outline.calls = 2; }}};
  return triggers;
}

Request call_of(Name op, const Outline& outline) {
  Shape shape = outline.leading;
  shape.insert(shape.end(), {outline.rows, outline.length});
  Request call = is_reduction(op) ? reduction(op, pattern(kFloat32, shape), {-1})
                                  : spline(op, {.edges = outline.length,
                                                .nodes = outline.rows,
                                                .inputs = outline.rows,
                                                .outputs = outline.rows,
                                                .splines = outline.splines,
                                                .dimensions = outline.splines});
  for (auto& [name, array] : call.tensors) {
    if (outline.layout == Outline::Layout::kChannelsLast) {
      array.strides = channels_last_strides(array.shape);
    } else if (outline.layout == Outline::Layout::kSliced) {
      array.strides = row_major_strides(array.shape);
      for (int64_t& stride : array.strides) stride *= 2;
    }
  }
  return call;
}

}  // namespace opconform::impl::variants
