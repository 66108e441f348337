#include "properties/generate/builder/calls/stretch.hpp"

#include <algorithm>

namespace opconform::builder {

namespace {

Shape stretched(Stream& stream, Stretch stretch, Shape shape) {
  using enum Stretch;
  const int64_t rank = std::ssize(shape);
  const int64_t channel = rank > 2 ? 1 : 0;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool is_last = axis == rank - 1;
    const bool is_kept = stretch == kRow       ? is_last
                         : stretch == kColumn  ? !is_last
                         : stretch == kChannel ? axis == channel
                                               : stretch != kScalar && stream.chance(0.5);
    if (!is_kept) shape[axis] = 1;
  }
  if (stretch == kAny && stream.chance(0.5))
    return {shape.begin() + stream.integer(0, rank), shape.end()};
  if (stream.chance(0.3)) return shape;
  return {std::ranges::find_if(shape, [](int64_t extent) { return extent != 1; }), shape.end()};
}

}  // namespace

std::vector<Shape> stretched_shapes(Stream& stream, Stretch stretch, const Shape& whole,
                                    int64_t count, bool has_whole) {
  std::vector<Shape> shapes(count, whole);
  if (stretch == Stretch::kNone || count == 0) return shapes;
  if (stretch == Stretch::kEachOther && !has_whole) {
    for (int64_t axis = 0, turn = stream.integer(0, count - 1); axis < std::ssize(whole); ++axis) {
      shapes[(turn + axis) % count][axis] = 1;
    }
    return shapes;
  }
  // It is most often the first that is whole.
  const int64_t kept = has_whole ? -1 : stream.chance(0.4) ? 0 : stream.integer(0, count - 1);
  const int64_t surely = (kept + stream.integer(1, std::max<int64_t>(count - 1, 1))) % count;
  for (int64_t i = 0; i < count; ++i) {
    if (i != kept && (i == surely || stream.chance(0.7)))
      shapes[i] = stretched(stream, stretch, whole);
  }
  return shapes;
}

Shape in_form(Stream& stream, Form form, Shape whole) {
  if (form == Form::kLastTwo) return {whole.end() - 2, whole.end()};
  for (int64_t& extent : whole) {
    const double ones = &extent == &whole.back() ? 0.1 : 0.6;
    if (form == Form::kAllOnes || (form == Form::kSomeOnes && stream.chance(ones))) extent = 1;
  }
  if (form == Form::kSomeOnes && stream.chance(0.3)) whole.erase(whole.begin());
  return whole;
}

}  // namespace opconform::builder
