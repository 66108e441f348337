// ONNX's ops that give shapes and constants. None becomes a node of ours.
#include <algorithm>

#include "properties/model/import/reading.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::model {
namespace {

using enum DType;

Names integers(const Reading& at, Shape shape, const IntList& entries) {
  return {at.values.constant(Tensor::of_integers(kInt64, std::move(shape), entries))};
}

Names constant(const Reading& at) {
  require_valid(at.operation.attributes.size() == 1, "it holds no value that opconform reads");
  const Value& value = at.operation.attributes.begin()->second;
  if (const auto* integer = std::get_if<int64_t>(&value)) return integers(at, {}, {*integer});
  if (const auto* list = std::get_if<IntList>(&value)) {
    return integers(at, {std::ssize(*list)}, *list);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return {at.values.constant(Tensor::of_reals(kFloat32, {}, {*real}))};
  }
  return {at.values.constant(at.attribute<Tensor>(at.operation.attributes.begin()->first))};
}

Names shape(const Reading& at) {
  const auto bound = [&](const char* name, int64_t otherwise) {
    const auto place = at.attribute<int64_t>(name, otherwise);
    return std::clamp<int64_t>(place < 0 ? place + at.rank() : place, 0, at.rank());
  };
  const int64_t start = bound("start", 0);
  const int64_t end = std::max(bound("end", at.rank()), start);
  return integers(at, {end - start}, {at.shape().begin() + start, at.shape().begin() + end});
}

Shape shape_in(const Reading& at, size_t position) {
  Shape extents = at.list("", position).value_or(Shape());
  require_valid(std::ranges::none_of(extents, [](int64_t extent) { return extent < 0; }),
                "an extent is negative");
  return extents;
}

Names stretched(const Reading& at, const Tensor& tensor, const Shape& to) {
  if (product_of(to) > kMostKnownElements) return {at.values.weight({tensor.dtype(), to})};
  return {at.values.constant(broadcast_to(tensor, to))};
}

Names expand(const Reading& at) {
  Shape to = shape_in(at, 1);
  to.insert(to.begin(), std::max<int64_t>(at.rank() - std::ssize(to), 0), 1);
  for (int64_t back = 1; back <= at.rank(); ++back) {
    int64_t& extent = to.end()[-back];
    const int64_t own = at.shape().end()[-back];
    require_valid(extent == own || extent == 1 || own == 1, "its input does not fit the shape");
    if (extent == 1) extent = own;
  }
  if (product_of(to) == product_of(at.shape())) return {at.reshaped(at.in(), to)};
  require_valid(at.values.known.contains(at.in()), "opconform has no op that only broadcasts");
  return stretched(at, at.known(0), to);
}

Names range(const Reading& at) {
  const double start = at.known(0).reals().at(0);
  const double step = at.known(2).reals().at(0);
  const double count = std::max(std::ceil((at.known(1).reals().at(0) - start) / step), 0.0);
  require_valid(count <= kMostKnownElements, "it has more than {} elements", kMostKnownElements);
  std::vector<double> entries(static_cast<size_t>(count));
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = start + static_cast<double>(i) * step;
  return {at.values.constant(Tensor::of_reals(at.dtype(), {std::ssize(entries)}, entries))};
}

}  // namespace

void add_shape_rules(Rules& rules) {
  rules["Constant"] = constant;
  rules["Shape"] = shape;
  rules["Size"] = [](const Reading& at) { return integers(at, {}, {product_of(at.shape())}); };
  rules["ConstantOfShape"] = [](const Reading& at) {
    const auto value = at.attribute<Tensor>("value", Tensor(kFloat32, {}));
    require_valid(value.size() == 1, "its value is not one element");
    return stretched(at, value.reshaped({}), shape_in(at, 0));
  };
  rules["Expand"] = expand;
  rules["Range"] = range;
}

}  // namespace opconform::model
