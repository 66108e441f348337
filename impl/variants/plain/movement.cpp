// Indexing, movement and order.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "impl/variants/plain/tensor_ops.hpp"

namespace opconform::impl::variants {
namespace tensor_ops {
namespace {

int64_t wrapped_axis(int64_t dim, const Array& x) {
  return dim < 0 ? dim + std::max<int64_t>(x.rank(), 1) : dim;
}

Shape at_least_1d(const Shape& shape) { return shape.empty() ? Shape{1} : shape; }

Shape counting(int64_t count) {
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// The places in x that an index names along the axis.
Shape places_named(const Array& x, int64_t axis, const Array& index) {
  if (index.integers.empty()) return {};
  Shape strides = row_major_strides(at_least_1d(x.shape));
  const int64_t step = std::exchange(strides[axis], 0);
  Shape places = offsets_of(at_least_1d(index.shape), strides);
  for (size_t i = 0; i < places.size(); ++i) places[i] += index.integers[i] * step;
  return places;
}

// The places of the slices that `choose` lists for each axis. It may list -1, for no slice.
struct Selection {
  Selection(const Array& x, const std::function<Shape(int64_t axis, int64_t extent)>& choose) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Shape chosen = choose(axis, x.shape[axis]);
      shape.push_back(std::ssize(chosen));
      Shape longer;
      longer.reserve(places.size() * chosen.size());
      for (const int64_t outer : places) {
        for (const int64_t i : chosen) {
          longer.push_back(outer < 0 || i < 0 ? -1 : outer * x.shape[axis] + i);
        }
      }
      places = std::move(longer);
    }
  }
  Array of(const Array& x) const { return taken(x, shape, places); }

  Shape shape;
  Shape places{0};
};

Selection slices_along(const Request& call, const Shape& chosen) {
  return {call["x"], [&](int64_t axis, int64_t extent) {
            return axis == axis_of(call) ? chosen : counting(extent);
          }};
}

Results scatter(const Request& call) {
  const Scatter plan(call);
  const Array& source = call["source"];
  Array out = call["x"];
  for (size_t i = 0; i < plan.to.size(); ++i) {
    if (is_real(out.type)) {
      out.reals[plan.to[i]] += source.reals[plan.from[i]];
    } else {
      int64_t& sum = out.integers[plan.to[i]];
      sum = wrapped(out.type, static_cast<int64_t>(static_cast<uint64_t>(sum) +
                                                   source.integers[plan.from[i]]));
    }
  }
  return {out};
}

Results nonzero(const Request& call) {
  const Array& x = call["x"];
  const Shape strides = row_major_strides(x.shape);
  Array out(kInt64, {0, x.rank()});
  for (int64_t i = 0, size = x.size(); i < size; ++i) {
    if (x.value(i) == 0) continue;
    ++out.shape[0];
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      out.integers.push_back(i / strides[axis] % x.shape[axis]);
    }
  }
  return {out};
}

Results concat(const Request& call) {
  const Array& a = call["a"];
  const int64_t axis = wrapped_axis(call.integer("dim"), a);
  std::vector parts{&a, &call["b"]};
  if (call.has("c")) parts.push_back(&call["c"]);
  Array out(a.type, {0});
  out.shape = a.shape;
  for (size_t i = 1; i < parts.size(); ++i) out.shape[axis] += parts[i]->shape[axis];
  for (int64_t outer = 0; outer < product_of(a.shape, 0, axis); ++outer) {
    for (const Array* part : parts) {
      const int64_t run = product_of(part->shape, axis);
      const auto append = [&](auto& to, const auto& from) {
        std::copy_n(from.begin() + outer * run, run, std::back_inserter(to));
      };
      is_real(a.type) ? append(out.reals, part->reals) : append(out.integers, part->integers);
    }
  }
  return {out};
}

Results slice(const Request& call) {
  const int64_t extent = Lines(call).length;
  const auto bound = [&](const char* name, int64_t otherwise) {
    const int64_t given = call.has(name) ? call.integer(name) : otherwise;
    return std::clamp<int64_t>(given < 0 ? given + extent : given, 0, extent);
  };
  const int64_t stop = bound("stop", extent), step = std::min(call.integer("step"), extent);
  Shape chosen;
  for (int64_t i = bound("start", 0); i < stop; i += step) chosen.push_back(i);
  return {slices_along(call, chosen).of(call["x"])};
}

Results flip(const Request& call) {
  const Array& x = call["x"];
  return {Selection(x, [&](int64_t axis, int64_t extent) {
            Shape chosen = counting(extent);
            for (const int64_t dim : call.list("dims")) {
              if (wrapped_axis(dim, x) == axis) std::ranges::reverse(chosen);
            }
            return chosen;
          }).of(x)};
}

Results permute(const Request& call) {
  const Array& x = call["x"];
  Shape shape, strides;
  for (const int64_t dim : call.list("dims")) {
    shape.push_back(x.shape[wrapped_axis(dim, x)]);
    strides.push_back(product_of(x.shape, wrapped_axis(dim, x) + 1));
  }
  return {taken(x, shape, offsets_of(shape, strides))};
}

Results reshape(const Request& call) {
  Array out = call["x"];
  Shape shape = call.list("shape");
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = out.size() / -product_of(shape);
  out.shape = shape;
  return {out};
}

Results pad(const Request& call) {
  const std::string& mode = call.text("mode");
  const Selection selection(call["x"], [&](int64_t axis, int64_t extent) {
    Shape chosen;
    for (int64_t i = -call.list("before")[axis]; i < extent + call.list("after")[axis]; ++i) {
      const int64_t nearest = std::max<int64_t>(std::min(i, extent - 1), 0);
      if (mode == "constant") {
        chosen.push_back(i >= 0 && i < extent ? i : -1);
      } else {
        chosen.push_back(mode == "reflect" ? 2 * nearest - i : nearest);
      }
    }
    return chosen;
  });
  Array out = selection.of(call["x"]);
  const double value = call.has("value") ? call.real("value") : 0;
  for (size_t i = 0; i < selection.places.size(); ++i) {
    if (selection.places[i] >= 0) continue;
    if (is_real(out.type)) {
      out.reals[i] = value;
    } else {
      out.integers[i] = static_cast<int64_t>(value);
    }
  }
  return {out};
}

// NaN is the largest value.
bool is_less(const Array& x, int64_t i, int64_t j) {
  if (!is_real(x.type)) return x.integers[i] < x.integers[j];
  return x.reals[i] < x.reals[j] || (std::isnan(x.reals[j]) && !std::isnan(x.reals[i]));
}

Shape reduced_shape(const Request& call) {
  Shape shape = call["x"].shape;
  if (!call.has("dim") || shape.empty()) return Shape(call.flag("keepdim") ? shape.size() : 0, 1);
  shape[axis_of(call)] = 1;
  if (!call.flag("keepdim")) shape.erase(shape.begin() + axis_of(call));
  return shape;
}

Results arg_extreme(const Request& call) {
  Array x = call["x"];
  if (call.op == "argmin") {
    for (double& real : x.reals) real = -real;
    for (int64_t& integer : x.integers) integer = ~integer;
  }
  const Lines lines = call.has("dim") ? Lines(call) : Lines({x.size()}, 0);
  Array out(kInt64, reduced_shape(call));
  for (int64_t line = 0; line < lines.count; ++line) {
    int64_t& best = out.integers[line];
    for (int64_t i = 1; i < lines.length; ++i) {
      if (is_less(x, lines.place(line, best), lines.place(line, i))) best = i;
    }
  }
  return {out};
}

Results cumsum(const Request& call) {
  Array out = call["x"];
  if (is_real(out.type)) {
    return {along_dim(
        call, [](Values& line) { std::partial_sum(line.begin(), line.end(), line.begin()); })};
  }
  out.type = kInt64;
  const Lines lines(call);
  for (int64_t line = 0; line < lines.count; ++line) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < lines.length; ++i) {
      int64_t& term = out.integers[lines.place(line, i)];
      term = static_cast<int64_t>(sum += term);
    }
  }
  return {out};
}

}  // namespace

int64_t product_of(const Shape& shape, int64_t first, int64_t last) {
  int64_t product = 1;
  for (int64_t i = first; i < std::min(last, std::ssize(shape)); ++i) product *= shape[i];
  return product;
}

int64_t axis_of(const Request& call) { return wrapped_axis(call.integer("dim"), call["x"]); }

Shape offsets_of(const Shape& shape, const Shape& strides) {
  Shape offsets(product_of(shape));
  int64_t filled = 1;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0 && !offsets.empty(); --axis) {
    for (int64_t i = filled; i < filled * shape[axis]; ++i) {
      offsets[i] = offsets[i - filled] + strides[axis];
    }
    filled *= shape[axis];
  }
  return offsets;
}

Array taken(const Array& x, const Shape& shape, const Shape& places) {
  Array out(x.type, shape);
  const auto take = [&](auto& to, const auto& from) {
    for (size_t i = 0; i < to.size(); ++i) to[i] = places[i] < 0 ? 0 : from.at(places[i]);
  };
  take(out.reals, x.reals);
  take(out.integers, x.integers);
  return out;
}

Shape broadcast_shape(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                 [](int64_t first, int64_t second) { return first == 1 ? second : first; });
  return a;
}

Array expanded(const Array& x, const Shape& shape) {
  if (x.shape == shape) return x;
  Shape strides(shape.size() - x.shape.size());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    strides.push_back(x.shape[axis] == 1 ? 0 : product_of(x.shape, axis + 1));
  }
  return taken(x, shape, offsets_of(shape, strides));
}

Array gathered(const Array& x, int64_t axis, const Array& index) {
  return taken(x, index.shape, places_named(x, axis, index));
}

Lines::Lines(const Shape& shape, int64_t axis)
    : length(product_of(shape, axis, axis + 1)),
      inner(product_of(shape, axis + 1)),
      count(product_of(shape, 0, axis) * inner) {}

Array along_dim(const Request& call, const std::function<void(Values&)>& edit) {
  const Array& x = call["x"];
  const Lines lines(call);
  const bool reduces = call.has("keepdim");
  Array out(x.type, reduces ? reduced_shape(call) : x.shape);
  Values values;
  for (int64_t line = 0; line < lines.count; ++line) {
    const int64_t start = lines.place(line, 0);
    values.resize(lines.length);
    for (int64_t i = 0; i < lines.length; ++i) values[i] = x.reals[start + i * lines.inner];
    edit(values);
    if (reduces) {
      out.reals[line] = values.at(0);
    } else {
      for (int64_t i = 0; i < lines.length; ++i) out.reals[start + i * lines.inner] = values[i];
    }
  }
  return out;
}

Scatter::Scatter(const Request& call) {
  const Array &index = call["index"], &source = call["source"];
  if (index.integers.empty()) return;
  if (call.op == "index_add") {
    from = counting(source.size());
    to = slices_along(call, index.integers).places;
  } else {
    from = offsets_of(at_least_1d(index.shape), row_major_strides(at_least_1d(source.shape)));
    to = places_named(call["x"], axis_of(call), index);
  }
}

Results ordered(const Request& call, const std::function<uint64_t(int64_t)>& rank) {
  const Array& x = call["x"];
  const int64_t axis = axis_of(call);
  const bool descends = call.flag(call.has("k") ? "largest" : "descending");
  Shape shape = x.shape;
  if (call.has("k")) shape.at(axis) = call.integer("k");
  const Lines lines(call), kept(shape, axis);
  Array index(kInt64, shape);
  Shape tie_order = counting(lines.length);
  std::ranges::sort(tie_order, {}, rank);
  for (int64_t line = 0; line < lines.count; ++line) {
    Shape order = tie_order;
    const int64_t start = lines.place(line, 0);
    std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
      if (descends) std::swap(i, j);
      return is_less(x, start + i * lines.inner, start + j * lines.inner);
    });
    for (int64_t i = 0; i < kept.length; ++i) index.integers[kept.place(line, i)] = order[i];
  }
  return {gathered(x, axis, index), index};
}

}  // namespace tensor_ops

void add_plain_movement(Model& model) {
  using namespace tensor_ops;
  const auto add = [&](const char* op, Results (*kernel)(const Request&)) {
    model.steps[op] = [kernel](Request& call, const Model&) { return kernel(call); };
    model.validators[op] = [](const Request&) {};
  };
  add("gather", [](const Request& call) {
    return Results{gathered(call["x"], axis_of(call), call["index"])};
  });
  add("index_select", [](const Request& call) {
    return Results{slices_along(call, call["index"].integers).of(call["x"])};
  });
  add("scatter_add", scatter);
  add("index_add", scatter);
  add("nonzero", nonzero);
  add("concat", concat);
  add("slice", slice);
  add("flip", flip);
  add("permute", permute);
  add("reshape", reshape);
  add("pad", pad);
  add("argmax", arg_extreme);
  add("argmin", arg_extreme);
  add("cumsum", cumsum);
  for (const char* op : {"sort", "topk"}) {
    add(op, [](const Request& call) { return ordered(call, std::identity()); });
  }
}

}  // namespace opconform::impl::variants
