#include "properties/reduction/forms.hpp"

#include <algorithm>
#include <bit>

namespace opconform::reduction {
namespace {

constexpr int kPlacements = 5;
constexpr int64_t kSmallElements = 1500;

int64_t divided_up(int64_t count, int64_t parts) { return (count + parts - 1) / parts; }

// Two extents whose product is at least `count`, and is `count` if that is a power of two.
std::pair<int64_t, int64_t> factors_of(Draw& draw, int64_t count) {
  int64_t first = std::max<int64_t>(draw.extent(count / 2), std::min<int64_t>(count, 2));
  if (std::has_single_bit(static_cast<uint64_t>(count))) {
    first = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(first)));
  }
  return {first, divided_up(count, first)};
}

Form whole(Draw& draw, int64_t length) {
  if (draw.chance(0.4)) return {{length}};
  if (draw.chance(0.4)) return {{length}, IntList{0}};
  const auto [rows, columns] = factors_of(draw, length);
  if (draw.chance(0.6)) return {{rows, columns}};
  return {{rows, columns}, IntList{0, 1}};
}

Form plainly_placed(Draw& draw, Placement placement, int64_t length, int64_t outputs) {
  switch (placement) {
    case Placement::kOuter:
      return {{length, outputs}, IntList{0}};
    case Placement::kInner:
      return {{outputs, length}, IntList{1}};
    case Placement::kMiddle: {
      const auto [before, after] = factors_of(draw, std::max<int64_t>(outputs, 4));
      return {{before, length, after}, IntList{1}};
    }
    case Placement::kSplit: {
      const auto [before, after] = factors_of(draw, length);
      return {{before, outputs, after}, IntList{0, 2}};
    }
    default:
      return whole(draw, length);
  }
}

void count_some_from_the_end(Draw& draw, Form& form, double share) {
  for (int64_t& dim : *form.dims) {
    if (draw.chance(share)) dim -= std::max<int64_t>(std::ssize(form.shape), 1);
  }
}

Shape small_shape(Draw& draw, int64_t rank) {
  // Equal extents hide a wrong axis from the shape, and unequal ones a wrong stride from values.
  const int64_t common = rank <= 4 && draw.chance(0.2) ? draw.integer(2, 5) : 0;
  const double ones = draw.pick({0.0, 0.0, 0.25, 0.6});
  Shape shape(rank);
  int64_t room = kSmallElements;
  for (const int64_t axis : draw.permutation(rank)) {
    const int64_t extent = draw.chance(ones) ? 1 : draw.integer(2, rank <= 4 ? 7 : 3);
    shape[axis] = std::min(common > 0 ? common : extent, room);
    room /= shape[axis];
  }
  return shape;
}

}  // namespace

Placement next_placement(const Draw& draw) {
  return static_cast<Placement>(draw.index % kPlacements);
}

Form placed(Draw& draw, Placement placement, int64_t length, int64_t outputs) {
  Form form = plainly_placed(draw, placement, length, outputs);
  if (form.dims) {
    form.keepdim = draw.chance(0.25);
    count_some_from_the_end(draw, form, 0.25);
  }
  return form;
}

Form sized(Draw& draw, int64_t max_length, int64_t max_elements) {
  const int64_t length = draw.extent(max_length);
  const int64_t room = std::max<int64_t>(max_elements / length, 2);
  const int64_t most = std::min(room, std::max<int64_t>(length + 1, 130));
  const int64_t outputs = draw.chance(0.5) ? most : draw.extent(most);
  return placed(draw, next_placement(draw), length, outputs);
}

Form any_axes(Draw& draw, int64_t rank) {
  Form form{small_shape(draw, rank), std::nullopt, draw.chance(0.5)};
  // At low ranks, successive cases of a check walk through the sets of axes.
  const int64_t axes = std::max<int64_t>(rank, 1);
  const int64_t sets = int64_t{1} << axes;
  const int64_t set = rank <= 4 ? draw.index / 4 % sets : draw.integer(0, sets - 1);
  if (set == 0) return form;
  form.dims.emplace();
  for (const int64_t axis : draw.permutation(axes)) {
    if ((set >> axis & 1) != 0) form.dims->push_back(axis);
  }
  if (draw.chance(0.3)) std::ranges::sort(*form.dims);
  count_some_from_the_end(draw, form, draw.pick({0.0, 0.5, 1.0}));
  return form;
}

Form alternating_axes(Draw& draw, int64_t rank, int64_t first) {
  Form form{Shape(rank, 2), IntList{}, draw.chance(0.5)};
  for (int i = 0; i < 3; ++i) ++form.shape[draw.integer(0, rank - 1)];
  for (int64_t axis = first; axis < rank; axis += 2) form.dims->push_back(axis);
  return form;
}

Form with_empty_axis(Draw& draw, bool may_reduce_it) {
  const bool reduces_it = may_reduce_it && draw.index % 3 != 2;
  const int64_t rank = draw.integer(reduces_it ? 1 : 2, 3);
  const std::vector<int64_t> axes = draw.permutation(rank);
  Form form{small_shape(draw, rank), IntList{axes[reduces_it ? 0 : 1]}, draw.chance(0.4)};
  form.shape[axes[0]] = 0;
  if (rank == 3 && draw.chance(0.3)) form.dims->push_back(axes[2]);
  if (reduces_it && rank > 1 && draw.chance(0.15)) form.shape[axes[1]] = 0;
  count_some_from_the_end(draw, form, draw.index % 2);
  if (reduces_it && draw.chance(0.2)) form.dims.reset();
  return form;
}

Form with_bad_dims(Draw& draw) {
  const int64_t rank = draw.integer(0, 3);
  const int64_t axes = std::max<int64_t>(rank, 1);
  const int64_t axis = draw.integer(0, axes - 1);
  // The last would be in range if it were cut to 32 bits.
  const std::vector<IntList> faults{{axes},       {-axes - 1},  {axis, axis - axes},
                                    {axis, axis}, {axis, axes}, {(int64_t{1} << 32) + axis}};
  return {small_shape(draw, rank), faults[draw.index / 2 % faults.size()], draw.chance(0.5)};
}

}  // namespace opconform::reduction
