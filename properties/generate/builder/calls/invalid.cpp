#include "properties/generate/builder/calls/invalid.hpp"

#include <algorithm>
#include <cmath>

#include "properties/judge/judge.hpp"
#include "reference/errors.hpp"

namespace opconform::builder {
namespace {

using Kind = Parameter::Kind;
using Role = Input::Role;
using Spoiler = std::function<void(Value&)>;

std::vector<double> outside(const Input& input, DType dtype, const Extents& extents) {
  if (input.points_into != 0) {
    const auto extent = static_cast<double>(extents.at(input.points_into));
    return {-1, extent, extent + 65536};
  }
  if (!input.range || input.kind == Kind::kBytes) return {};
  const auto [low, high] = *input.range;
  if (input.kind == Kind::kData)
    return {low - 0.3, low - 0.01, next_above(dtype, high), high + 0.5, NAN, INFINITY};
  return {low - 1, std::isinf(high) ? low - 2 : high + 1};
}

// Each edits the input's value. Some leave the call valid.
std::vector<Spoiler> spoilers_of(Draw& draw, const Signature& signature, const Call& call,
                                 const Input& input) {
  std::vector<Spoiler> spoilers;
  const auto replace = [&](const auto& other) {
    spoilers.emplace_back([other](Value& value) { value = other; });
  };
  if (input.role == Role::kAxis || input.role == Role::kAxes) {
    const int64_t axes = std::max<int64_t>(call.tensor(signature.inputs[0].name).rank(), 1);
    const int64_t axis = draw.integer(0, axes - 1);
    // The last would be in range if it were cut to 32 bits.
    for (const IntList& dims : std::vector<IntList>{{axes},
                                                    {-axes - 1},
                                                    {axis, axis - axes},
                                                    {axis, axis},
                                                    {axis, axes},
                                                    {(int64_t{1} << 32) + axis}}) {
      input.role == Role::kAxes ? replace(dims) : replace(dims.back());
    }
  }
  if (input.role == Role::kType && signature.fold == Fold::kMean) {
    replace(None{});
    replace(std::string(name_of(draw.setting.dtype)));
  }
  if (!call.has(input.name)) return spoilers;
  for (const double wrong : outside(input, draw.setting.dtype, extents_of(signature, call))) {
    if (input.kind == Kind::kInt) replace(static_cast<int64_t>(wrong));
    if (!input.is_tensor() || call.tensor(input.name).size() == 0) continue;
    spoilers.emplace_back([&draw, wrong](Value& value) {
      auto& tensor = std::get<Tensor>(value);
      tensor.set_real(draw.data.position(tensor.size()), wrong);
      tensor.set_layout(tensor.layout());
    });
  }
  if (input.kind == Kind::kString && !input.samples.empty()) replace(std::string("unknown"));
  if (input.role == Role::kCount) replace(extents_of(signature, call).at('#') + 1);
  if (input.role == Role::kTrailing) replace(call.tensor(signature.inputs[0].name).rank() + 1);
  if (input.role == Role::kGroups) replace(extents_of(signature, call).at('C') + 1);
  if (input.kind == Kind::kList && input.role != Role::kAxes) {
    IntList list = call.get<IntList>(input.name);
    list.push_back(2);
    replace(list);
    list.pop_back();
    if (!list.empty()) list.back() = input.range ? std::llround(input.range->first) - 1 : list[0];
    replace(list);
  }
  if (input.kind == Kind::kBytes && input.range) {
    // A switch may bring a rule into force.
    spoilers.emplace_back(
        [](Value& value) { std::ranges::fill(std::get<Tensor>(value).bytes(), std::byte{1}); });
  }
  if (!input.is_tensor() || (input.optional && signature.opset == 1) ||
      call.tensor(input.name).rank() == 0)
    return spoilers;
  spoilers.emplace_back([&](Value& value) {
    auto& tensor = std::get<Tensor>(value);
    const int64_t axis = draw.integer(0, tensor.rank() - 1);
    const char letter = input.axes[std::min<size_t>(axis, input.axes.size() - 1)];
    // Positions to spare on an axis that is only looked up are harmless.
    if (std::ranges::count(signature.inputs, letter, &Input::multiplies_to) > 0 ||
        tensor.size() == 0)
      return;
    std::vector<int64_t> positions = draw.data.permutation(tensor.extent(axis));
    positions.push_back(0);
    tensor = tensor.take(axis, selects(signature.fold) ? std::vector<int64_t>{} : positions);
  });
  return spoilers;
}

}  // namespace

bool is_valid(const Call& call, const Setting& setting) {
  try {
    setting.op->validate(call, setting.contract);
    return true;
  } catch (const InvalidInput&) {
    return false;
  } catch (const UserError&) {
    return false;  // past the limits
  }
}

std::optional<Call> spoilt(Draw& draw, const Signature& signature, const Call& valid) {
  std::vector<std::pair<std::string, Spoiler>> spoilers;
  for (const Input& input : signature.inputs) {
    for (Spoiler& spoiler : spoilers_of(draw, signature, valid, input))
      spoilers.emplace_back(input.name, std::move(spoiler));
  }
  for (size_t turn = 0; turn < spoilers.size(); ++turn) {
    const auto& [name, spoil] = spoilers[(draw.index + turn) % spoilers.size()];
    Call call = valid;
    spoil(call.at(name));
    if (breaks_a_rule(call, draw.setting.contract)) return call;
  }
  return std::nullopt;
}

}  // namespace opconform::builder
