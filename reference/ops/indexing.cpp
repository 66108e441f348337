// The ops that move elements, or add them at indices.
#include <algorithm>

#include "reference/enclosure/map.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;

// A 0-d tensor is indexed as one of a single element is.
Shape indexed_shape(const Tensor& x) { return x.rank() == 0 ? Shape{1} : x.shape(); }

// For each element of `index`, the position in x that has its coordinates, but its value on `dim`.
Positions indexed_positions(const Call& call) {
  const Tensor& index = call.tensor("index");
  Shape strides = row_major_strides(indexed_shape(call.tensor("x")));
  const int64_t stride = std::exchange(strides[axis_of(call)], 0);
  Positions positions = crossed_positions(whole_axes(indexed_shape(index)), strides);
  for (size_t i = 0; const int64_t at : index.integers()) positions[i++] += at * stride;
  return positions;
}

// Each position of x, but these on `dim`.
Positions selected_positions(const Call& call, Positions on_dim) {
  const Shape shape = indexed_shape(call.tensor("x"));
  std::vector<Positions> by_axis = whole_axes(shape);
  by_axis[axis_of(call)] = std::move(on_dim);
  return crossed_positions(by_axis, row_major_strides(shape));
}

Shape with_extent(const Call& call, int64_t extent) {
  Shape shape = std::get<Tensor>(call.args[0].value).shape();
  if (!shape.empty()) shape[axis_of(call)] = extent;
  return shape;
}

void require_selection(const Call& call, const Extents& extents, DType) {
  require_specified(call.tensor("x").rank() > 0 || extents.at('J') == 1,
                    "a 0-d tensor takes one index");
  require_within_limits(with_extent(call, extents.at('J')));
}

Results index_select(Evaluator&, const Call& call, DType) {
  const Tensor& index = call.tensor("index");
  return {gathered(call.tensor("x"), with_extent(call, index.size()),
                   selected_positions(call, index.integers()))};
}

// x with each element of the source added at its position.
Results added(Evaluator& in, const Tensor& x, const Tensor& source, const Positions& positions) {
  if (!is_real(x.dtype())) {
    std::vector<int64_t> sums = x.integers();
    for (size_t i = 0; const int64_t term : source.integers()) {
      int64_t& sum = sums[positions[i++]];
      sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + term);
    }
    return {Tensor::of_integers(x.dtype(), x.shape(), sums)};
  }
  const std::vector<Product> terms{{"o->o", {x.reshaped({x.size()})}},
                                   {"s->O", {source.reshaped({source.size()})}}};
  return {in.contract({x.size()}, terms, {{'O', "s", index_tensor({source.size()}, positions)}})
              .reshaped(x.shape())};
}

Results scatter_add(Evaluator& in, const Call& call, DType) {
  const Tensor used = gathered(call.tensor("source"), whole_axes(call.tensor("index").shape()));
  return added(in, call.tensor("x"), used, indexed_positions(call));
}

void require_source(const Call& call, const Extents&, DType) {
  const Shape& index = call.tensor("index").shape();
  const Shape& source = call.tensor("source").shape();
  require_valid(std::ranges::equal(index, source, std::less_equal()),
                "source must have the rank of index, and be no shorter on any axis");
}

Results nonzero(Evaluator& in, const Call& call, DType index_type) {
  const Tensor x = as_compared(in, call.tensor("x"));
  Positions coordinates;
  int64_t count = 0;
  Shape position(x.rank());
  for_each_centre<double>(x, [&](int64_t, double value) {
    if (value != 0) coordinates.insert(coordinates.end(), position.begin(), position.end());
    count += value != 0 ? 1 : 0;
    for (int64_t axis = x.rank() - 1; axis >= 0 && ++position[axis] == x.extent(axis); --axis)
      position[axis] = 0;
  });
  return {Tensor::of_integers(index_type, {count, x.rank()}, coordinates)};
}

Results concat(Evaluator&, const Call& call, DType) {
  std::vector<const Tensor*> parts{&call.tensor("a"), &call.tensor("b")};
  if (call.has("c")) parts.push_back(&call.tensor("c"));
  const int64_t axis = axis_of(call);
  int64_t extent = 0;
  for (const Tensor* part : parts) extent += part->extent(axis);
  Tensor joined(parts[0]->dtype(), with_extent(call, extent));
  const int64_t rows = element_count({joined.shape().begin(), joined.shape().begin() + axis});
  std::byte* next = joined.bytes().data();
  for (int64_t row = 0; row < rows; ++row) {
    for (const Tensor* part : parts) {
      const size_t run = part->bytes().size() / rows;
      next = std::copy_n(part->bytes().data() + row * run, run, next);
    }
  }
  return {std::move(joined)};
}

Results slice(Evaluator&, const Call& call, DType) {
  const int64_t extent = call.tensor("x").extent(axis_of(call));
  const auto bound = [&](const char* name, int64_t otherwise) {
    const int64_t given = call.has(name) ? call.get<int64_t>(name) : otherwise;
    return std::clamp<int64_t>(given < 0 ? given + extent : given, 0, extent);
  };
  const int64_t step = std::min(call.get<int64_t>("step"), kMaxElements);
  Positions kept;
  for (int64_t at = bound("start", 0), stop = bound("stop", extent); at < stop; at += step)
    kept.push_back(at);
  return {call.tensor("x").take(axis_of(call), kept)};
}

Results flip(Evaluator&, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  std::vector<Positions> by_axis = whole_axes(x.shape());
  for (const int64_t dim : call.get<IntList>("dims")) {
    if (x.rank() > 0) std::ranges::reverse(by_axis[dim < 0 ? dim + x.rank() : dim]);
  }
  return {gathered(x, by_axis)};
}

Results permute(Evaluator&, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  Shape shape;
  Shape strides;
  for (const int64_t dim : call.get<IntList>("dims")) {
    shape.push_back(x.extent(dim < 0 ? dim + x.rank() : dim));
    strides.push_back(row_major_strides(x.shape())[dim < 0 ? dim + x.rank() : dim]);
  }
  return {gathered(x, shape, crossed_positions(whole_axes(shape), strides))};
}

void require_permutation(const Call& call, const Extents&, DType) {
  const IntList& dims = call.get<IntList>("dims");
  require_valid(std::ssize(dims) == call.tensor("x").rank(), "dims must name each axis once");
  if (!dims.empty()) named_axes(dims, std::ssize(dims));
}

// Throws InvalidInput.
Shape new_shape(const Call& call) {
  Shape shape = call.get<IntList>("shape");
  const int64_t size = call.tensor("x").size();
  require_valid(std::ranges::count(shape, -1) <= 1, "shape has more than one -1");
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    require_specified(element_count(shape) > 0, "-1 could be any extent");
    *open = size / element_count(shape);
  }
  require_valid(element_count(shape) == size, "shape does not hold {} elements", size);
  return shape;
}

Shape padded_shape(const Call& call) {
  Shape shape = call.tensor("x").shape();
  for (const char* name : {"before", "after"}) {
    require_valid(call.get<IntList>(name).size() == shape.size(),
                  "{} must have an entry for each axis", name);
    std::ranges::transform(shape, call.get<IntList>(name), shape.begin(), std::plus());
  }
  return shape;
}

bool holds_value(const Value& given, DType dtype) {
  const double value = std::get<double>(given);
  if (!is_real(dtype) && !converts_to(dtype, value)) return false;
  return std::isnan(value) || Tensor::of_reals(dtype, {}, {value}).real(0) == value;
}

bool has_mode(const Value& mode, DType dtype) {
  return is_real(dtype) || std::get<std::string>(mode) == "constant";
}

void require_padding(const Call& call, const Extents&, DType) {
  const Tensor& x = call.tensor("x");
  const Shape shape = padded_shape(call);
  require_within_limits(shape);
  require_specified(element_count(shape) > 0, "the result is empty");
  require_specified(holds_value(call.at("value"), x.dtype()), "the type cannot hold the value");
  const std::string& mode = call.get<std::string>("mode");
  if (mode == "constant") return;
  require_specified(is_real(x.dtype()) && x.rank() >= 3 && x.rank() <= 5 && x.size() > 0 &&
                        shape[0] == x.extent(0) && shape[1] == x.extent(1),
                    "this mode pads the axes after the first two of a real tensor of rank 3 to 5");
  for (int64_t axis = 0; axis < x.rank() && mode == "reflect"; ++axis) {
    require_valid(std::max(call.get<IntList>("before")[axis], call.get<IntList>("after")[axis]) <
                      x.extent(axis),
                  "a reflection is as long as its axis");
  }
}

Results pad(Evaluator&, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  const std::string& mode = call.get<std::string>("mode");
  std::vector<Positions> by_axis = whole_axes(padded_shape(call));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t last = x.extent(axis) - 1;
    for (int64_t& at : by_axis[axis]) {
      at -= call.get<IntList>("before")[axis];
      if (at >= 0 && at <= last) continue;
      at = mode == "constant"    ? kOutside
           : mode == "replicate" ? std::clamp<int64_t>(at, 0, last)
           : at < 0              ? -at
                                 : 2 * last - at;
    }
  }
  return {gathered(x, by_axis, call.get<double>("value"))};
}

using Rule = decltype(Signature::require);

Signature moving(std::string name, std::vector<Input> inputs, Formula formula, Rule require = {}) {
  return {.name = std::move(name),
          .inputs = std::move(inputs),
          .dtypes = numbers_and_bool(),
          .fold = Fold::kElements,
          .require = std::move(require),
          .formula = std::move(formula),
          .fixes_zeros = true};
}

Signature with_axis(Signature signature) {
  signature.needs_axis = true;
  return signature;
}

Signature adding(std::string name, std::vector<Input> inputs, Formula formula, Rule require) {
  return {.name = std::move(name),
          .inputs = std::move(inputs),
          .dtypes = numbers(),
          .fold = Fold::kElements,
          .require = std::move(require),
          .formula = std::move(formula)};
}

}  // namespace

Signatures indexing() {
  const Input x = data("x", "*");
  const Input dim = axis("dim");
  const Input each =
      index("index", "?", '#').with(&Input::along, 'J').with(&Input::may_be_shorter, true);
  const Input slices = index("index", "J", '#');
  const auto beside = [](const char* name, char letter) {
    return data(name, "?").with(&Input::along, letter);
  };
  const auto margin = [](const char* name) {
    return shaping(name, Role::kMargin).within(0, kMaxElements);
  };
  const Input step = integer("step", 1, 3)
                         .within(1, HUGE_VAL)
                         .with(&Input::samples, {int64_t{1}, int64_t{2}, int64_t{3}, int64_t{16}});
  return {
      moving("gather", {x, dim, each},
             [](Evaluator&, const Call& call, DType) -> Results {
               return {gathered(call.tensor("x"), call.tensor("index").shape(),
                                indexed_positions(call))};
             }),
      moving("index_select", {x, dim, slices}, index_select, require_selection),
      adding("scatter_add", {x, dim, each, data("source", "?")}, scatter_add, require_source),
      adding(
          "index_add", {x, dim, slices, beside("source", 'J')},
          [](Evaluator& in, const Call& call, DType) {
            return added(in, call.tensor("x"), call.tensor("source"),
                         selected_positions(call, call.tensor("index").integers()));
          },
          require_selection),
      {.name = "nonzero",
       .inputs = {x},
       .dtypes = numbers_and_bool(),
       .fold = Fold::kElements,
       .formula = nonzero},
      with_axis(moving(
          "concat", {data("a", "*"), beside("b", 'J'), beside("c", 'L').or_none(), dim}, concat)),
      with_axis(moving("slice",
                       {x, dim, shaping("start", Role::kBound).or_none(),
                        shaping("stop", Role::kBound).or_none(), step},
                       slice)),
      moving("flip", {x, axes("dims")}, flip),
      moving("permute", {x, shaping("dims", Role::kPermutation)}, permute, require_permutation),
      moving(
          "reshape", {x, shaping("shape", Role::kNewShape).within(-1, kMaxElements)},
          [](Evaluator&, const Call& call, DType) -> Results {
            return {call.tensor("x").reshaped(new_shape(call))};
          },
          [](const Call& call, const Extents&, DType) { new_shape(call); }),
      moving("pad",
             {x, margin("before"), margin("after"),
              word("mode", {"constant", "reflect", "replicate"}).with(&Input::suits, has_mode),
              number("value", {0, 1, -7, 0.1, 0.1F, 16777217, -HUGE_VAL})
                  .with(&Input::suits, holds_value)},
             pad, require_padding)};
}

}  // namespace opconform::ops
