#include "properties/table/axes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <set>

#include "properties/table/compound.hpp"
#include "properties/table/op.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

// Empty for an axis that must stay as it is.
std::string axis_name(const std::vector<Parameter>& parameters, const Parameter& parameter,
                      const Tensor& tensor, int64_t axis) {
  const std::string letters = parameter.axes_at(tensor.rank());
  const auto [first, count] = variadic_axes(letters, tensor.rank());
  const bool is_variadic = first < std::ssize(letters);
  if (is_variadic ? count < 0 : std::ssize(letters) != tensor.rank()) return "";
  if (axis >= first && axis < first + count) {
    // Tensors share these axes from the last one back.
    const bool is_alone = std::ranges::count_if(parameters, [](const Parameter& other) {
                            return other.axes.find_first_of("*~?") != std::string::npos;
                          }) == 1;
    return is_alone ? fmt::format("{}[{}]", parameter.name, axis)
                    : fmt::format("...[{}]={}", axis - first - count, tensor.extent(axis));
  }
  if (parameter.broadcasts && tensor.extent(axis) == 1) return "";
  const char letter = letters[axis < first ? axis : axis - count + 1];
  return std::isalpha(letter) != 0 ? std::string{letter} : "";
}

// The same order of axes, directions, broadcasts and gaps, for a smaller shape.
Layout carried_over(const Tensor& from, const Shape& shape) {
  const Shape& old_strides = from.layout()->strides;
  std::vector<size_t> fastest_first(shape.size());
  std::iota(fastest_first.begin(), fastest_first.end(), 0);
  std::ranges::stable_sort(fastest_first, {}, [&](size_t axis) {
    return std::pair(std::abs(old_strides[axis]), from.shape()[axis]);
  });
  Layout layout = *from.layout();
  int64_t old_span = 0;
  int64_t span = 0;
  for (const size_t axis : fastest_first) {
    const int64_t old_step = std::abs(old_strides[axis]);
    if (old_step == 0) continue;
    // Windows that overlap go on doing so.
    const bool overlaps = old_step < old_span && from.overlaps();
    const int64_t step = overlaps ? std::clamp<int64_t>(span - 1, 1, old_step)
                                  : span + std::max<int64_t>(old_step - old_span, 0);
    const int64_t old_extent = std::max<int64_t>(from.shape()[axis], 1);
    const int64_t extent = std::max<int64_t>(shape[axis], 1);
    layout.strides[axis] = old_strides[axis] < 0 ? -step : step;
    if (old_strides[axis] < 0) layout.offset += step * (extent - 1) - old_step * (old_extent - 1);
    old_span = old_step * old_extent;
    span = step * extent;
  }
  return layout;
}

void repoint(Tensor& indices, int64_t first, int64_t count, int64_t new_extent) {
  for (int64_t flat = 0; flat < indices.size(); ++flat) {
    const int64_t index = indices.integer(flat);
    if (index < first) continue;
    const bool removed = index < first + count;
    indices.set_integer(flat, removed ? std::min(first, new_extent - 1) : index - count);
  }
}

constexpr const char* kEqualAxes = "=";

// Of the axis of the first tensor that an attribute names, if there is one.
std::optional<int64_t> named_extent(const Call& call) {
  const std::shared_ptr<const Signature>& signature = op_named(call.op).signature;
  const Input* naming = signature ? signature->in_role(Input::Role::kAxis) : nullptr;
  if (naming == nullptr || !call.has(naming->name)) return std::nullopt;
  const Tensor& x = std::get<Tensor>(call.args[0].value);
  const int64_t dim = call.get<int64_t>(naming->name);
  if (dim < -x.rank() || dim >= x.rank()) return std::nullopt;
  return x.extent(dim < 0 ? dim + x.rank() : dim);
}

}  // namespace

Axis axis_at(const Call& call, const Parameter& parameter, int64_t axis) {
  const Tensor& tensor = call.tensor(parameter.name);
  return {axis_name(op_named(call.op).parameters, parameter, tensor, axis), tensor.extent(axis)};
}

std::vector<Axis> equal_axes_of(const Call& call) {
  std::vector<Axis> axes;
  std::map<int64_t, int> uses;
  for (const Argument& argument : call.args) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    const Op& op = op_named(call.op);
    if (tensor == nullptr || op.opset == 1 || (op.compound && op.compound->edits)) continue;
    for (const int64_t extent : tensor->shape()) {
      if (extent > 1 && ++uses[extent] == 2) axes.push_back({kEqualAxes, extent});
    }
  }
  return axes;
}

std::vector<Axis> axes_of(const Call& call) {
  std::vector<Axis> axes;
  std::set<std::string> disputed;
  const auto meet = [&](const std::string& name, int64_t extent) {
    if (name.empty()) return;
    const auto known = std::ranges::find(axes, name, &Axis::name);
    if (known == axes.end()) {
      axes.push_back({name, extent});
    } else if (known->extent != extent) {
      disputed.insert(name);
    }
  };
  const std::vector<Parameter>& parameters = op_named(call.op).parameters;
  for (const Parameter& parameter : parameters) {
    const Value& value = call.at(parameter.name);
    if (const auto* extent = std::get_if<int64_t>(&value)) meet(parameter.axes, *extent);
    if (const auto* tensor = std::get_if<Tensor>(&value)) {
      for (int64_t axis = 0; axis < tensor->rank(); ++axis) {
        meet(axis_name(parameters, parameter, *tensor, axis), tensor->extent(axis));
      }
    }
  }
  std::erase_if(axes, [&](const Axis& axis) {
    return disputed.contains(axis.name) || axis.extent > kMaxElements;
  });
  return axes;
}

Call cut(Call call, const Axis& axis, int64_t first, int64_t count) {
  std::vector<int64_t> kept(axis.extent - count);
  std::iota(kept.begin(), kept.begin() + first, 0);
  std::iota(kept.begin() + first, kept.end(), first + count);
  const std::vector<Parameter>& parameters = op_named(call.op).parameters;
  const std::optional<int64_t> named = named_extent(call);
  for (const Parameter& parameter : parameters) {
    Value& value = call.at(parameter.name);
    if (std::holds_alternative<int64_t>(value) && parameter.axes == axis.name) {
      value = std::ssize(kept);
    }
    auto* tensor = std::get_if<Tensor>(&value);
    if (tensor == nullptr) continue;
    for (int64_t i = 0; i < tensor->rank(); ++i) {
      if (axis.name == kEqualAxes ? tensor->extent(i) != axis.extent
                                  : axis_name(parameters, parameter, *tensor, i) != axis.name)
        continue;
      Tensor smaller = tensor->take(i, kept);
      if (tensor->layout()) smaller.set_layout(carried_over(*tensor, smaller.shape()));
      *tensor = std::move(smaller);
    }
    if (std::string(1, parameter.points_into) == axis.name ||
        (parameter.points_into == '#' && named != named_extent(call))) {
      repoint(*tensor, first, count, std::ssize(kept));
    }
  }
  return call;
}

}  // namespace opconform
