#include "impl/variants/plain/request.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "impl/support/local_call.hpp"

namespace opconform::impl::variants {
namespace {

// An argument's name has one kind in every op, but for `scale` and `value`.
constexpr std::array kTensorNames{"x",
                                  "pseudo",
                                  "kernel_size",
                                  "is_open_spline",
                                  "weight",
                                  "basis",
                                  "weight_index",
                                  "grad_out",
                                  "grad_basis",
                                  "edge_index",
                                  "root_weight",
                                  "bias",
                                  "edge_attr",
                                  "node_y",
                                  "graph_y",
                                  "part",
                                  "model",
                                  "y",
                                  "a",
                                  "b",
                                  "c",
                                  "slope",
                                  "condition",
                                  "min",
                                  "max",
                                  "zero_point",
                                  "scale_a",
                                  "scale_b",
                                  "query",
                                  "key",
                                  "mask",
                                  "mean",
                                  "variance",
                                  "index",
                                  "source",
                                  "x0",
                                  "x1",
                                  "x2",
                                  "x3"};
constexpr std::array kIntegerNames{
    "degree", "num_weights", "num_nodes", "num_parts", "batch_size", "num_edges", "runs",
    "dim",    "groups",      "axes",      "start",     "stop",       "step",      "k"};
constexpr std::array kFlagNames{"norm",       "keepdim",   "drop_last",
                                "causal",     "ceil_mode", "count_include_pad",
                                "descending", "stable",    "largest"};
constexpr std::array kListNames{"dims",           "shape",    "order",  "stride", "padding",
                                "output_padding", "dilation", "kernel", "before", "after"};
constexpr std::array kRealNames{
    "low", "high", "node_pad_value", "edge_pad_value", "graph_pad_value", "alpha", "eps"};

bool holds_reals(Type type) { return is_real(type) || is_float8(type); }

int64_t product(Shape::const_iterator first, Shape::const_iterator last) {
  return std::accumulate(first, last, int64_t{1}, std::multiplies<>());
}

template <class Map>
auto& entry(Map& map, const char* name) {
  const auto found = map.find(name);
  if (found == map.end()) throw Refusal(std::string("argument ") + name + " is missing");
  return found->second;
}

template <class T>
void move_slices_of(std::vector<T>& values, int64_t inner, const Shape& sources) {
  const std::vector<T> old = values;
  const int64_t block = std::ssize(sources) * inner;
  for (int64_t start = 0; start < std::ssize(values); start += block) {
    T* target = &values[start];
    for (const int64_t source : sources) {
      target = source < 0 ? std::fill_n(target, inner, T{})
                          : std::copy_n(&old[start + source * inner], inner, target);
    }
  }
}

struct AddAttribute {
  LocalCall& call;
  const char* name;
  void operator()(int64_t value) const { call.integer(name, value); }
  void operator()(uint64_t value) const { call.unsigned_integer(name, value); }
  void operator()(double value) const { call.real(name, value); }
  void operator()(bool value) const { call.flag(name, value); }
  void operator()(const std::string& value) const { call.string(name, value); }
  void operator()(const Shape& value) const { call.list(name, value); }
};

}  // namespace

Array::Array() : shape{0} {}

Array::Array(Type element_type, Shape extents) : type(element_type), shape(std::move(extents)) {
  holds_reals(type) ? reals.resize(size()) : integers.resize(size());
}

Array::Array(Type element_type, Shape extents, const std::vector<double>& values)
    : Array(element_type, std::move(extents)) {
  size_t next = 0;
  map([&](double) { return values[next++ % values.size()]; });
}

Array::Array(const View& view)
    : type(view.type),
      shape(view.shape),
      strides(view.strides),
      address(reinterpret_cast<uintptr_t>(view.data)) {
  if (holds_reals(type)) {
    reals = view.reals();
  } else {
    integers = view.integers();
  }
}

int64_t Array::size() const { return product(shape.begin(), shape.end()); }

double Array::value(int64_t flat) const {
  return holds_reals(type) ? reals.at(flat) : static_cast<double>(integers.at(flat));
}

void Array::copy_to(void* memory) const {
  const View flat{memory, type, {std::ssize(reals) + std::ssize(integers)}, {1}};
  holds_reals(type) ? flat.assign(reals) : flat.assign(integers);
}

void Array::map(const std::function<double(double)>& change) {
  for (double& real : reals) real = change(real);
  map_integers([&](int64_t old) {
    const double changed = change(static_cast<double>(old));
    return changed == static_cast<double>(old) ? old : static_cast<int64_t>(changed);
  });
}

void Array::map_integers(const std::function<int64_t(int64_t)>& change) {
  for (int64_t& integer : integers) integer = change(integer);
}

void Array::move_slices(int64_t axis, const std::function<int64_t(int64_t)>& source) {
  Shape sources(shape.at(axis));
  for (int64_t i = 0; i < std::ssize(sources); ++i) sources[i] = source(i);
  const int64_t inner = product(shape.begin() + axis + 1, shape.end());
  move_slices_of(reals, inner, sources);
  move_slices_of(integers, inner, sources);
}

void Array::scale_slices(int64_t axis, const std::function<double(int64_t)>& times) {
  const int64_t inner = product(shape.begin() + axis + 1, shape.end());
  for (int64_t start = 0, slice = 0; start < std::ssize(reals); start += inner, ++slice) {
    const double factor = times(slice % shape[axis]);
    for (double& real : std::span(reals).subspan(start, inner)) {
      real = factor == 0 ? 0 : real * factor;
    }
  }
}

Request::Request(std::string op_name) : op(std::move(op_name)) {}

Request::Request(const Call& call) : op(call.op()) {
  const auto read = [&](const auto& names, auto accessor) {
    for (const char* name : names) {
      if (call.has(name)) attributes.emplace(name, (call.*accessor)(name));
    }
  };
  read(kIntegerNames, &Call::integer);
  read(kFlagNames, &Call::flag);
  read(kListNames, &Call::list);
  read(kRealNames, &Call::real);
  read(std::array{"seed"}, &Call::unsigned_integer);
  read(std::array{"dtype", "oversize", "approximate", "mode", "program"}, &Call::string);
  const bool attends = op == "attention";
  read(std::array{attends ? "scale" : "value"}, &Call::real);
  if (const char* name = attends ? "value" : "scale"; call.has(name)) {
    set(name, Array(call.tensor(name)));
  }
  for (const char* name : kTensorNames) {
    if (call.has(name)) set(name, Array(call.tensor(name)));
  }
}

// Out of line, since every variant would otherwise compile its own copy.
Request::Request(const Request&) = default;
Request::Request(Request&&) noexcept = default;
Request& Request::operator=(const Request&) = default;
Request& Request::operator=(Request&&) noexcept = default;
Request::~Request() = default;

bool Request::has(const char* name) const {
  return tensors.contains(name) || attributes.contains(name);
}

Array& Request::operator[](const char* name) { return entry(tensors, name); }
const Array& Request::operator[](const char* name) const { return entry(tensors, name); }
int64_t Request::integer(const char* name) const {
  return std::get<int64_t>(entry(attributes, name));
}
double Request::real(const char* name) const { return std::get<double>(entry(attributes, name)); }
bool Request::flag(const char* name) const { return std::get<bool>(entry(attributes, name)); }
const Shape& Request::list(const char* name) const {
  return std::get<Shape>(entry(attributes, name));
}
const std::string& Request::text(const char* name) const {
  return std::get<std::string>(entry(attributes, name));
}
uint64_t Request::seed() const { return std::get<uint64_t>(entry(attributes, "seed")); }

Type Request::dtype(Type otherwise) const {
  return has("dtype") ? type_named(text("dtype")) : otherwise;
}

Request& Request::set(const char* name, Array tensor) {
  tensors.insert_or_assign(name, std::move(tensor));
  return *this;
}

Request& Request::set(const char* name, Attribute attribute) {
  attributes.insert_or_assign(name, std::move(attribute));
  return *this;
}

Request& Request::erase(const char* name) {
  tensors.erase(name);
  attributes.erase(name);
  return *this;
}

void deliver(const Results& results, Call& call) {
  for (const Array& result : results) result.copy_to(call.output(result.type, result.shape).data);
}

Results run_on(const Backend& backend, const Request& request) {
  LocalCall call(request.op);
  std::vector<Buffer> inputs;
  for (const auto& [name, tensor] : request.tensors) {
    tensor.copy_to(inputs.emplace_back(tensor.type, tensor.shape).data);
    call.tensor(name.c_str(), inputs.back());
  }
  for (const auto& [name, value] : request.attributes) {
    std::visit(AddAttribute{call, name.c_str()}, value);
  }
  Results results;
  for (const Buffer& output : call.run(backend)) results.emplace_back(output);
  return results;
}

}  // namespace opconform::impl::variants
