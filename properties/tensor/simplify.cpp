#include "properties/tensor/simplify.hpp"

#include <algorithm>

#include "reference/enclosure/positions.hpp"
#include "reference/signature.hpp"

namespace opconform::tensor {

namespace {

using Role = Input::Role;

// Removes the '*' axis that is `back` from their end, if it is 1. Gives whether the tensor had it.
bool squeeze(const Input& input, Tensor& tensor, int64_t back) {
  const auto [first, count] = variadic_axes(input.axes_at(tensor.rank()), tensor.rank());
  const int64_t axis = first + count - back;
  if (count < back || tensor.extent(axis) != 1) return false;
  Shape shape = tensor.shape();
  std::optional<Layout> layout = tensor.layout();
  shape.erase(shape.begin() + axis);
  if (layout) layout->strides.erase(layout->strides.begin() + axis);
  tensor = tensor.reshaped(shape);
  tensor.set_layout(layout);
  return true;
}

// The attributes follow, where `rank` is the number of '*' axes before.
void renumber(const Input& input, Value& value, int64_t rank, int64_t back) {
  const int64_t gone = rank - back;
  const auto moved = [&](int64_t dim) {
    return dim < 0 ? dim + (dim + rank < gone ? 1 : 0) : dim - (dim > gone ? 1 : 0);
  };
  auto* list = std::get_if<IntList>(&value);
  auto* number = std::get_if<int64_t>(&value);
  if (input.role == Role::kAxis && number != nullptr) *number = moved(*number);
  if (input.role == Role::kTrailing && back <= *number) --*number;
  if (input.role == Role::kMargin || input.role == Role::kWindow) list->erase(list->begin() + gone);
  if (input.role != Role::kAxes && input.role != Role::kPermutation) return;
  std::erase_if(*list, [&](int64_t dim) { return dim == gone || dim == gone - rank; });
  std::ranges::transform(*list, list->begin(), moved);
}

void add_squeezed(const Signature& signature, const Call& call, std::vector<Call>& calls) {
  int64_t rank = 0;
  for (const Input& input : signature.inputs) {
    if (!input.is_tensor() || !call.has(input.name)) continue;
    const int64_t own = call.tensor(input.name).rank();
    rank = std::max(rank, variadic_axes(input.axes_at(own), own).second);
  }
  for (int64_t back = rank; back > 0; --back) {
    Call simpler = call;
    bool has_changed = false;
    for (const Input& input : signature.inputs) {
      Value& value = simpler.at(input.name);
      if (auto* tensor = std::get_if<Tensor>(&value)) has_changed |= squeeze(input, *tensor, back);
      renumber(input, value, rank, back);
    }
    if (has_changed) calls.push_back(std::move(simpler));
  }
}

Call with_first_groups(const Signature& signature, Call call, const Input& groups, int64_t kept) {
  const int64_t count = std::exchange(std::get<int64_t>(call.at(groups.name)), kept);
  for (const Input& input : signature.inputs) {
    const size_t axis = input.axes.find_first_of("CO");
    if (axis == std::string::npos || !call.has(input.name)) continue;
    Tensor& tensor = call.tensor(input.name);
    const auto position = static_cast<int64_t>(axis);
    tensor = tensor.take(position, first_positions(tensor.extent(position) / count * kept));
  }
  return call;
}

// With one half of each group's channels: the input's for 'C', and the result's for 'O'.
Call with_halved_groups(const Signature& signature, Call call, int64_t groups, char letter,
                        bool keeps_first) {
  for (const Input& input : signature.inputs) {
    const bool is_whole = input.axes.find(letter) != std::string::npos;
    const size_t axis = input.axes.find(is_whole ? letter : '.');
    if (axis == std::string::npos || !call.has(input.name)) continue;
    Tensor& tensor = call.tensor(input.name);
    const int64_t extent = tensor.extent(static_cast<int64_t>(axis));
    const int64_t each = is_whole ? extent / groups : extent;
    Positions kept = first_positions(extent);
    std::erase_if(kept,
                  [=](int64_t at) { return each > 1 && (at % each < each / 2) != keeps_first; });
    tensor = tensor.take(static_cast<int64_t>(axis), kept);
  }
  return call;
}

void add_smaller_groups(const Signature& signature, const Call& call, const Input& groups,
                        std::vector<Call>& calls) {
  const int64_t count = call.get<int64_t>(groups.name);
  for (int64_t kept = 1; kept < count; kept *= 2)
    calls.push_back(with_first_groups(signature, call, groups, kept));
  for (const char letter : {'C', 'O'}) {
    for (const bool keeps_first : {true, false}) {
      if (count > 1)
        calls.push_back(with_halved_groups(signature, call, count, letter, keeps_first));
    }
  }
}

// Each is nearer to the plainest value, so that shrinking ends.
std::vector<Value> plainer_values(const Input& input, const Value& value, int64_t rank) {
  std::vector<Value> values;
  if (!input.samples.empty() && !input.optional) values.push_back(input.samples[0]);
  if (const auto* number = std::get_if<int64_t>(&value)) {
    if (input.role == Role::kAxis && *number < 0)
      values.emplace_back(*number + std::max<int64_t>(rank, 1));
    if (input.role == Role::kBound || (input.role == Role::kCount && *number > 1))
      values.emplace_back(*number / 2);
    if (input.role == Role::kCount && *number > 1) values.emplace_back(*number - 1);
  }
  const auto* list = std::get_if<IntList>(&value);
  if (list == nullptr) return values;
  if (input.role == Role::kNewShape) return {IntList{-1}};
  const auto least = static_cast<int64_t>(input.range ? input.range->first : 0);
  for (size_t i = 0; i < list->size(); ++i) {
    const int64_t entry = (*list)[i];
    for (const int64_t plainer : input.range ? IntList{least, std::max(entry - 1, least)}
                                             : IntList{entry < 0 ? entry + rank : entry}) {
      std::get<IntList>(values.emplace_back(value))[i] = plainer;
    }
  }
  return values;
}

}  // namespace

std::vector<Call> simpler_calls(const Call& call) {
  const Signature& signature = *op_named(call.op).signature;
  std::vector<Call> calls;
  add_squeezed(signature, call, calls);
  const int64_t rank = call.tensor(signature.inputs[0].name).rank();
  for (const Input& input : signature.inputs) {
    const Value& value = call.at(input.name);
    if (input.role == Role::kGroups) add_smaller_groups(signature, call, input, calls);
    for (const Value& plainer : plainer_values(input, value, rank)) {
      if (plainer != value) calls.emplace_back(call).at(input.name) = plainer;
    }
    if (input.axes != "~" || !call.has(input.name)) continue;
    // Whether a fault needs the stretching shows once it is done beforehand.
    for (const Input& other : signature.inputs) {
      if (!other.is_tensor() || !call.has(other.name)) continue;
      const Shape both =
          broadcast_shape(call.tensor(input.name).shape(), call.tensor(other.name).shape());
      if (both != call.tensor(input.name).shape() && element_count(both) <= 64)
        calls.emplace_back(call).at(input.name) = broadcast_to(call.tensor(input.name), both);
    }
  }
  return calls;
}

}  // namespace opconform::tensor
