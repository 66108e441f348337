// Indexing and movement. Moved elements are bytes, and most moves are one copy of a view.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {
namespace {

View at_least_1d(const View& view) { return view.rank() == 0 ? reshaped(view, {1}) : view; }

// Row-major, in the shape of `index`.
std::vector<int64_t> indices_below(const View& index, int64_t extent) {
  std::vector<int64_t> indices = index.integers();
  for (const int64_t i : indices) {
    if (i < 0 || i >= extent) refuse({"index holds ", i, ", which is outside [0, ", extent, ")"});
  }
  return indices;
}

// Along every axis but `free_axis`.
void require_index_within(const char* name, const View& tensor, const View& index,
                          int64_t free_axis) {
  for (int64_t axis = 0; axis < index.rank(); ++axis) {
    if (axis == free_axis || index.shape[axis] <= tensor.shape[axis]) continue;
    refuse({"index ", index.shape, " is longer than ", name, " ", tensor.shape, " on axis ", axis});
  }
}

// Turns each index into the offset in x of the element that it names.
void locate(const View& x, int64_t axis, const Shape& index_shape, std::vector<int64_t>& indices) {
  View others{nullptr, x.type, index_shape, x.strides};
  others.strides[axis] = 0;
  const int64_t length = index_shape.back();
  for (int64_t row = 0; row * length < std::ssize(indices); ++row) {
    const int64_t start = offset_of(others, others.rank() - 1, row);
    int64_t* line = indices.data() + row * length;
    for (int64_t i = 0; i < length; ++i) {
      line[i] = start + i * others.strides.back() + line[i] * x.strides[axis];
    }
  }
}

void gather(const Machine&, Call& call) {
  const View given = tensor_in(call, "x", Domain::kAll);
  const int64_t axis = axis_of(call.integer("dim"), given.rank());
  const View index = index_tensor(call, "index", given.rank());
  require_index_within("x", given, index, axis);
  const View result = call.output(given.type, index.shape);
  const View x = at_least_1d(given);
  std::vector<int64_t> offsets = indices_below(index, x.shape[axis]);
  if (offsets.empty()) return;
  locate(x, axis, at_least_1d(index).shape, offsets);
  pick_elements(x.data, offsets, result.data, size_of(x.type));
}

// The shape of x with `count` positions along the axis.
Shape shape_with(const View& x, int64_t axis, int64_t count) {
  Shape shape = x.shape;
  require(x.rank() > 0 || count == 1, "index must have one element where x is 0-d");
  if (x.rank() > 0) shape[axis] = count;
  return shape;
}

void index_select(const Machine&, Call& call) {
  const View given = tensor_in(call, "x", Domain::kAll);
  const int64_t axis = axis_of(call.integer("dim"), given.rank());
  const View index = index_tensor(call, "index", 1);
  const View result = call.output(given.type, shape_with(given, axis, index.size()));
  const std::vector<int64_t> indices = indices_below(index, at_least_1d(given).shape[axis]);
  if (result.size() == 0) return;
  const Dense x(at_least_1d(given));
  const int64_t bytes = size_between(x.shape, axis + 1, x.rank()) * size_of(x.type);
  for (int64_t outer = 0; outer < size_between(x.shape, 0, axis); ++outer) {
    pick_elements(x.as<std::byte>() + outer * x.shape[axis] * bytes, indices,
                  result.as<std::byte>() + outer * index.size() * bytes, bytes);
  }
}

// Sums are held in the wide type and rounded once.
void add_terms(const Machine& machine, const View& x, const std::vector<int64_t>& offsets,
               const View& source, const View& result) {
  Reader start(machine, x);
  Reader added(machine, source);
  Writer writer(machine, result);
  with_wide_type(x.type, [&]<class T>(T) {
    T* sums = writer.open<T>(0, x.size());
    std::copy_n(start.wide<T>(0, x.size()), x.size(), sums);
    const T* terms = added.wide<T>(0, source.size());
    for (const int64_t offset : offsets) sums[offset] = wrapping_sum(sums[offset], *terms++);
    writer.close<T>();
  });
}

// `source` has the shape of the indices.
void add_at(const Machine& machine, const View& x, int64_t axis, std::vector<int64_t> indices,
            const View& source, const View& result) {
  if (indices.empty()) return copy_elements(x, result);
  locate(at_least_1d(result), axis, source.shape, indices);
  if (std::ssize(indices) * 64 > x.size()) return add_terms(machine, x, indices, source, result);
  // Few elements change, so only those are widened: all of x may take eight times its memory.
  copy_elements(x, result);
  std::vector<int64_t> changed = indices;
  std::sort(changed.begin(), changed.end());
  changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
  for (int64_t& i : indices) i = std::ranges::lower_bound(changed, i) - changed.begin();
  const int64_t bytes = size_of(x.type);
  const Dense before(x.type, {std::ssize(changed)});
  const Dense after(x.type, before.shape);
  pick_elements(result.data, changed, before.data, bytes);
  add_terms(machine, before, indices, source, after);
  for (int64_t i = 0; i < after.size(); ++i) {
    std::memcpy(result.as<std::byte>() + changed[i] * bytes, after.as<std::byte>() + i * bytes,
                bytes);
  }
}

void scatter_add(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kNumber);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  const View index = index_tensor(call, "index", x.rank());
  View source = tensor_like(call, "source", x);
  require_rank("source", source, x.rank(), x.rank());
  require_index_within("x", x, index, axis);
  require_index_within("source", source, index, -1);
  source.shape = index.shape;
  const View result = call.output(x.type, x.shape);
  add_at(machine, x, axis, indices_below(index, at_least_1d(x).shape[axis]), at_least_1d(source),
         result);
}

void index_add(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kNumber);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  const View index = index_tensor(call, "index", 1);
  const View given = tensor_like(call, "source", x);
  require_shape("source", given, shape_with(x, axis, index.size()));
  const View result = call.output(x.type, x.shape);
  std::vector<int64_t> indices = indices_below(index, at_least_1d(x).shape[axis]);
  const View source = at_least_1d(given);
  View repeated{indices.data(), Type::kInt64, source.shape, Shape(source.rank())};
  repeated.strides[axis] = 1;
  add_at(machine, x, axis, repeated.integers(), source, result);
}

void nonzero(const Machine&, Call& call) {
  const View x = tensor_in(call, "x", Domain::kAll);
  const std::vector<double> values = x.reals();
  const int64_t count = std::ssize(values) - std::ranges::count(values, 0.0);
  auto* to = call.output(Type::kInt64, {count, x.rank()}).as<int64_t>();
  Shape position(x.rank());
  for (const double value : values) {
    if (value != 0) to = std::copy(position.begin(), position.end(), to);
    for (int64_t axis = x.rank() - 1; axis >= 0 && ++position[axis] == x.shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
}

void concat(const Machine&, Call& call) {
  const View a = tensor_in(call, "a", Domain::kAll);
  require_least_rank("a", a, 1);
  const int64_t axis = axis_of(call.integer("dim"), a.rank());
  const auto fitting = [&](const char* name) {
    View part = tensor_like(call, name, a);
    require_rank(name, part, a.rank(), a.rank());
    require_shape(name, part, shape_with(a, axis, part.shape[axis]));
    return part;
  };
  const View b = fitting("b");
  const View c = call.has("c") ? fitting("c") : sliced(a, axis, 0, 0);
  const View result =
      call.output(a.type, shape_with(a, axis, a.shape[axis] + b.shape[axis] + c.shape[axis]));
  int64_t first = 0;
  for (const View* part : {&a, &b, &c}) {
    copy_elements(*part, sliced(result, axis, first, part->shape[axis]));
    first += part->shape[axis];
  }
}

void give(Call& call, const View& view) { copy_elements(view, call.output(view.type, view.shape)); }

void slice(const Machine&, Call& call) {
  const View x = tensor_in(call, "x", Domain::kAll);
  require_least_rank("x", x, 1);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  const int64_t step = integer_between(call, "step", 1, std::numeric_limits<int64_t>::max());
  const int64_t extent = x.shape[axis];
  const auto bound = [&](const char* name, int64_t otherwise) {
    const int64_t given = call.has(name) ? call.integer(name) : otherwise;
    return std::clamp<int64_t>(given < 0 ? given + extent : given, 0, extent);
  };
  const int64_t start = bound("start", 0);
  const int64_t stop = bound("stop", extent);
  give(call, sliced(x, axis, start, stop > start ? (stop - start - 1) / step + 1 : 0, step));
}

void flip(const Machine&, Call& call) {
  View x = tensor_in(call, "x", Domain::kAll);
  for (const int64_t axis : axes_of(call.list("dims"), x.rank())) {
    if (x.rank() > 0) x = sliced(x, axis, x.shape[axis] - 1, x.shape[axis], -1);
  }
  give(call, x);
}

void permute(const Machine&, Call& call) {
  const View x = tensor_in(call, "x", Domain::kAll);
  const Shape dims = call.list("dims");
  if (std::ssize(dims) != x.rank()) {
    refuse({"dims ", dims, " must name each of the ", x.rank(), " axes of x"});
  }
  give(call, permuted(x, axes_of(dims, x.rank())));
}

void reshape(const Machine&, Call& call) {
  const View x = tensor_in(call, "x", Domain::kAll);
  Shape shape = call.list("shape");
  int64_t* inferred = nullptr;
  int64_t size = 1;
  bool fits = true;
  for (int64_t& extent : shape) {
    if (extent == -1 && inferred == nullptr) {
      inferred = &extent;
    } else {
      fits = fits && extent >= 0 && !__builtin_mul_overflow(size, extent, &size);
    }
  }
  if (!fits || (inferred != nullptr ? size == 0 || x.size() % size != 0 : size != x.size())) {
    refuse({"shape ", shape, " does not fit the ", x.size(), " elements of x"});
  }
  if (inferred != nullptr) *inferred = x.size() / size;
  copy_elements(x, reshaped(call.output(x.type, shape), x.shape));
}

void require_edges(const View& x, const Shape& before, const Shape& after, bool reflects) {
  require(is_real(x.type), "only constant padding takes an x that is not floating-point");
  require_rank("x", x, 3, 5);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t most = std::max(before[axis], after[axis]);
    if (most == 0) continue;
    require(axis >= 2, "only constant padding may pad the first two axes");
    require(x.shape[axis] > 0, "an empty axis has no edge to pad with");
    require(!reflects || most < x.shape[axis], "reflected padding must be shorter than its axis");
  }
}

void pad(const Machine&, Call& call) {
  const View x = tensor_in(call, "x", Domain::kAll);
  const Shape before = list_of(call, "before", x.rank(), 0);
  const Shape after = list_of(call, "after", x.rank(), 0);
  const std::string mode = call.string("mode");
  const bool constant = mode == "constant";
  const bool reflects = mode == "reflect";
  if (!constant && !reflects && mode != "replicate") {
    refuse({"mode must be constant, reflect or replicate, not '", mode, "'"});
  }
  const Dense filler(x.type, {});
  if (constant) {
    const double value = call.real("value");
    require_held("value", {&value, 1}, x.type);
    filler.assign({&value, 1});
  } else {
    require_edges(x, before, after, reflects);
  }
  Shape shape = x.shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) shape[axis] += before[axis] + after[axis];
  const View result = call.output(x.type, shape);
  // The part of the result that is whole along the axes from `axes` on, and is x along the others.
  const auto core = [&](int64_t axes) {
    View part = result;
    for (int64_t i = 0; i < axes; ++i) part = sliced(part, i, before[i], x.shape[i]);
    return part;
  };
  copy_elements(x, core(x.rank()));
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    const View part = core(axis);
    const auto fill = [&](int64_t first, int64_t count, int64_t source) {
      const View margin = sliced(part, axis, first, count);
      copy_elements(constant ? broadcast_to("value", filler, margin.shape)
                             : sliced(part, axis, source, count, reflects ? -1 : 0),
                    margin);
    };
    const int64_t end = before[axis] + x.shape[axis];
    fill(0, before[axis], reflects ? 2 * before[axis] : before[axis]);
    fill(end, after[axis], reflects ? end - 2 : end - 1);
  }
}

constexpr NamedOp kIndexingOps[] = {{"gather", gather},
                                    {"index_select", index_select},
                                    {"scatter_add", scatter_add},
                                    {"index_add", index_add},
                                    {"nonzero", nonzero},
                                    {"concat", concat},
                                    {"slice", slice},
                                    {"flip", flip},
                                    {"permute", permute},
                                    {"reshape", reshape},
                                    {"pad", pad}};

}  // namespace

std::span<const NamedOp> indexing_ops() { return kIndexingOps; }

}  // namespace opconform::impl::cpu
