#include "reference/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "reference/errors.hpp"

namespace opconform {

using enum Parameter::Kind;
using Role = Input::Role;

Input Input::or_none() const {
  Input input = *this;
  input.optional = true;
  return input;
}

Input Input::within(double low, double high) const {
  Input input = *this;
  input.range = {low, high};
  return input;
}

namespace input {

Input data(std::string name, std::string axes) {
  return {{std::move(name), kData, std::move(axes)}};
}
Input index(std::string name, std::string axes, char points_into) {
  return {{std::move(name), kIndex, std::move(axes), points_into}};
}
Input switches(std::string name, std::string axes) {
  return Input{{std::move(name), kBytes, std::move(axes)}}.within(0, 1);
}
Input factors(std::string name, std::string axes, char multiplies_to) {
  return Input{{std::move(name), kIndex, std::move(axes)}, Role::kFactors, {}, {}, multiplies_to}
      .within(1, HUGE_VAL);
}
Input extent(std::string name, char axis) {
  return Input{{std::move(name), kInt, {axis}}}.within(0, HUGE_VAL);
}
Input integer(std::string name, int64_t low, int64_t high) {
  Input input{{std::move(name), kInt}};
  for (int64_t value = low; value <= high; ++value) input.samples.emplace_back(value);
  return input.within(static_cast<double>(low), static_cast<double>(high));
}
Input number(std::string name, const std::vector<double>& samples) {
  return {{std::move(name), kFloat}, Role::kPlain, {}, {samples.begin(), samples.end()}};
}
Input flag(std::string name) { return {{std::move(name), kBool}, Role::kPlain, {}, {false, true}}; }
Input word(std::string name, const std::vector<std::string>& words) {
  return {{std::move(name), kString}, Role::kPlain, {}, {words.begin(), words.end()}};
}
Input axis(std::string name) { return {{std::move(name), kInt}, Role::kAxis}; }
Input axes(std::string name) { return {{std::move(name), kList}, Role::kAxes}; }
Input type(std::string name) { return {{std::move(name), kString}, Role::kType}; }
Input side(std::string name, std::string axes, std::vector<DType> types) {
  return Input{{std::move(name), kBytes, std::move(axes)}}.with(&Input::types, std::move(types));
}
Input shaping(std::string name, Role role) {
  const bool is_list = role >= Role::kPermutation && role <= Role::kWindow;
  return {{std::move(name), is_list ? kList : kInt}, role};
}

}  // namespace input

namespace {

void require_in_range(const Input& input, double value) {
  if (!input.range) return;
  const auto [low, high] = *input.range;
  require_valid(value >= low && value <= high, "{} {} {}, outside [{}, {}]", input.name,
                input.is_tensor() ? "holds" : "is", value, low, high);
}

std::vector<bool> named_in(const Signature& signature, const Call& call, int64_t rank) {
  if (const Input* trailing = signature.in_role(Role::kTrailing)) {
    const int64_t count = call.get<int64_t>(trailing->name);
    require_specified(count != 0, "no axis is named");
    require_valid(count > 0 && count <= rank, "{} is {}, outside [1, {}]", trailing->name, count,
                  rank);
    std::vector<bool> named(rank - count, false);
    named.resize(rank, true);
    return named;
  }
  const Input* one = signature.in_role(Role::kAxis);
  const Input* naming = one != nullptr ? one : signature.in_role(Role::kAxes);
  if (naming == nullptr || !call.has(naming->name)) return std::vector(rank, naming != nullptr);
  if (one == nullptr && signature.fold == Fold::kElements &&
      call.get<IntList>(naming->name).empty()) {
    return std::vector(rank, false);
  }
  return named_axes(
      one != nullptr ? IntList{call.get<int64_t>(one->name)} : call.get<IntList>(naming->name),
      rank);
}

// Gathers the extents of a call, one argument at a time.
class Binder {
 public:
  void meet(char letter, int64_t extent, std::string_view source) {
    const int64_t known = extents.emplace(letter, extent).first->second;
    const std::string_view earlier = sources_.emplace(letter, source).first->second;
    require_valid(known == extent, "{} has an extent of {} where {} has {}", source, extent,
                  earlier, known);
  }

  void meet(const Input& input, const Shape& shape) {
    const std::string axes = input.axes_at(std::ssize(shape));
    const auto [first, count] = variadic_axes(axes, std::ssize(shape));
    const bool is_variadic = first < std::ssize(axes);
    require_valid(is_variadic ? count >= 0 : shape.size() == axes.size(), "{} must have rank {}{}",
                  input.name, input.vector_axis != 0 ? 1 : axes.size() - (is_variadic ? 1 : 0),
                  is_variadic ? " or more" : "");
    for (int64_t i = 0; i < std::ssize(axes); ++i) {
      const char letter = axes[i];
      if (i == first) {
        if (letter == '?') continue;
        meet_variadic(input, {shape.begin() + first, shape.begin() + first + count}, letter == '~');
        continue;
      }
      const int64_t extent = shape[i < first ? i : i + count - 1];
      if (letter == '.' || (input.broadcasts && extent == 1)) continue;
      if (std::isdigit(letter) == 0) {
        meet(letter, extent, input.name);
      } else {
        require_valid(extent == letter - '0', "{} has an extent of {} where it must have {}",
                      input.name, extent, letter);
      }
    }
  }

  // For a tensor whose axes follow from the '*' axes and from which of them are named.
  void relate(const Input& input, const Shape& shape, const std::vector<bool>& named) {
    Shape expected;
    for (size_t i = 0; i < named.size(); ++i) {
      const int64_t extent = (*variadic)[i];
      if (input.along == 0 || i >= shape.size()) {
        if (named[i] || input.along != 0) expected.push_back(extent);
        continue;
      }
      if (named[i]) meet(input.along, shape[i], input.name);
      expected.push_back(named[i]               ? shape[i]
                         : input.may_be_shorter ? std::min(shape[i], extent)
                                                : extent);
    }
    if (shape == expected) return;
    throw InvalidInput(fmt::format("{} has shape {}, which does not suit the axes {}", input.name,
                                   to_string(shape), to_string(*variadic)));
  }

  Extents extents;
  std::optional<Shape> variadic;

 private:
  void meet_variadic(const Input& input, Shape shape, bool broadcasts) {
    if (!variadic) variadic = shape;
    if (shape == *variadic) return;
    const std::string before = to_string(*variadic);
    Shape& known = *variadic;
    if (broadcasts) {
      const size_t rank = std::max(shape.size(), known.size());
      shape.insert(shape.begin(), rank - shape.size(), 1);
      known.insert(known.begin(), rank - known.size(), 1);
      for (size_t i = 0; i < rank; ++i) {
        if (known[i] == 1) known[i] = shape[i];
        if (shape[i] == 1) shape[i] = known[i];
      }
    }
    require_valid(shape == known, "{} does not match the axes {}", input.name, before);
  }

  std::map<char, std::string_view> sources_;
};

void validate_values(const Input& input, const Tensor& tensor) {
  using enum Input::Holds;
  const auto require_each = [&](auto holds, const char* otherwise) {
    require_specified(std::ranges::all_of(tensor.reals(), holds), otherwise);
  };
  const auto width = static_cast<double>(8 * size_of(tensor.dtype()));
  if (input.holds == kDivisors && !is_real(tensor.dtype())) {
    require_each([](double value) { return value != 0; }, "an integer is divided by 0");
  } else if (input.holds == kBitCounts) {
    require_each([=](double count) { return count >= 0 && count < width; },
                 "a shift is negative, or as long as the type is wide");
  } else if (input.holds == kNumbers) {
    require_each([](double value) { return !std::isnan(value); }, "a value is NaN");
  } else if (input.holds == kScales) {
    require_each([](double value) { return value > 0 && value < HUGE_VAL; },
                 "a scale is not a positive number");
  } else if (input.holds == kVariances) {
    require_each([](double value) { return !(value < 0); }, "a variance is negative");
  }
}

void validate_tensor(const Input& input, const Tensor& tensor, DType data, const Extents& extents) {
  const DType dtype = tensor.dtype();
  require_valid(input.kind != kIndex || is_index_type(dtype), "{} must be int64 or int32",
                input.name);
  const bool is_listed =
      input.types.empty() ? dtype == DType::kUInt8 : std::ranges::count(input.types, dtype) > 0;
  require_valid(input.kind != kBytes || is_listed, "{} cannot be {}", input.name, name_of(dtype));
  validate_values(input, tensor);
  require_valid(input.kind != kData || dtype == data, "{} is {}; the data must share one type",
                input.name, name_of(dtype));
  if (input.range) {
    for (const double value : tensor.reals()) require_in_range(input, value);
  }
  if (input.points_into == 0) return;
  const int64_t extent = extents.at(input.points_into);
  for (const int64_t index : tensor.integers()) {
    require_valid(index >= 0 && index < extent, "{} holds {}, outside [0, {})", input.name, index,
                  extent);
  }
}

}  // namespace

const Input* Signature::in_role(Role role) const {
  const auto found = std::ranges::find(inputs, role, &Input::role);
  return found == inputs.end() ? nullptr : &*found;
}

std::vector<bool> named_axes(const IntList& dims, int64_t rank) {
  require_valid(!dims.empty(), "dims is an empty list; none reduces every axis");
  // A tensor of rank 0 takes the dims that one of rank 1 does.
  const int64_t axes = std::max<int64_t>(rank, 1);
  std::vector<bool> named(axes);
  for (const int64_t dim : dims) {
    require_valid(-axes <= dim && dim < axes, "dim {} is out of range for rank {}", dim, rank);
    const int64_t axis = dim < 0 ? dim + axes : dim;
    require_valid(!named[axis], "dims names axis {} twice", axis);
    named[axis] = true;
  }
  named.resize(rank);
  return named;
}

std::pair<int64_t, int64_t> variadic_axes(const std::string& axes, int64_t rank) {
  const size_t first = axes.find_first_of("*~?");
  if (first == std::string::npos) return {std::ssize(axes), 0};
  return {static_cast<int64_t>(first), rank - std::ssize(axes) + 1};
}

std::vector<bool> folded_axes(const Signature& signature, const Call& call, const Input& tensor) {
  const int64_t rank = call.tensor(tensor.name).rank();
  const auto [first, count] = variadic_axes(tensor.axes, rank);
  std::vector<bool> folded(rank);
  if (count == 0) return folded;
  const std::vector<bool> named = named_in(signature, call, count);
  std::copy(named.begin(), named.end(), folded.begin() + first);
  return folded;
}

Extents extents_of(const Signature& signature, const Call& call) {
  Binder binder;
  for (const Input& input : signature.inputs) {
    const Value& value = call.at(input.name);
    if (const auto* tensor = std::get_if<Tensor>(&value)) binder.meet(input, tensor->shape());
    if (const auto* real = std::get_if<double>(&value)) require_in_range(input, *real);
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      require_in_range(input, static_cast<double>(*integer));
      if (!input.axes.empty()) binder.meet(input.axes[0], *integer, input.name);
    }
    if (const auto* list = std::get_if<IntList>(&value)) {
      for (const int64_t entry : *list) require_in_range(input, static_cast<double>(entry));
    }
    if (const auto* word = std::get_if<std::string>(&value); word && !input.samples.empty()) {
      require_valid(std::ranges::count(input.samples, value) > 0, "{} cannot be '{}'", input.name,
                    *word);
    }
  }
  if (binder.variadic) {
    require_specified(!signature.needs_axis || !binder.variadic->empty(),
                      "a 0-d tensor has no axis");
    const std::vector<bool> named = named_in(signature, call, std::ssize(*binder.variadic));
    binder.extents['*'] = binder.extents['#'] = 1;
    element_count(*binder.variadic);
    for (size_t i = 0; i < named.size(); ++i) {
      binder.extents[named[i] ? '#' : '*'] *= (*binder.variadic)[i];
    }
    const Input* axis = signature.in_role(Role::kAxis);
    for (const Input& input : signature.inputs) {
      if ((input.along == 0 && input.role != Role::kNamedShape) || !call.has(input.name)) continue;
      const bool names_none = axis != nullptr && !call.has(axis->name);
      require_specified(
          axis == nullptr || names_none || input.along != 0 || call.tensor(input.name).rank() > 0,
          "an axis is named beside a 0-d parameter");
      binder.relate(input, call.tensor(input.name).shape(),
                    names_none ? std::vector(named.size(), false) : named);
    }
    if (signature.opset > 1) require_within_limits(*binder.variadic);
  }
  for (const Derived& derived : signature.derived) {
    binder.meet(derived.axis, derived.extent(call, binder.extents), derived.formula);
  }
  return binder.extents;
}

void validate(const Signature& signature, const Call& call, DType index_type) {
  const Extents extents = extents_of(signature, call);
  std::optional<DType> data;
  for (const Input& input : signature.inputs) {
    if (!input.is_tensor() || !call.has(input.name)) continue;
    const Tensor& tensor = call.tensor(input.name);
    if (input.kind == kData && !data) {
      data = tensor.dtype();
      require_valid(std::ranges::count(signature.dtypes, *data) > 0, "{} cannot be {}", input.name,
                    name_of(*data));
    }
    validate_tensor(input, tensor, data.value_or(index_type), extents);
  }
  if (const std::string& pair = signature.multiple; !pair.empty()) {
    require_specified(extents.at(pair[0]) > 0 && extents.at(pair[1]) > 0, "a count of groups is 0");
    require_valid(extents.at(pair[0]) % extents.at(pair[1]) == 0,
                  "{} is {}, which is no multiple of {} = {}", pair[0], extents.at(pair[0]),
                  pair[1], extents.at(pair[1]));
  }
  if (signature.require) signature.require(call, extents, index_type);
  for (const Input& input : signature.inputs) {
    if (input.role != Role::kFactors) continue;
    const std::vector<int64_t> factors = call.tensor(input.name).integers();
    const Wide product =
        std::accumulate(factors.begin(), factors.end(), Wide{1}, std::multiplies{});
    require_valid(product <= limits_of(index_type).second, "the product of {} is too large for {}",
                  input.name, name_of(index_type));
    const auto known = extents.find(input.multiplies_to);
    if (known == extents.end()) continue;
    require_valid(known->second == product, "the product of {} is {}, where the data has {}",
                  input.name, static_cast<int64_t>(product), known->second);
  }
}

void require_within_limits(const Shape& result, double terms_in_each) {
  // The judge holds about a hundred bytes for each element, and takes some seconds for these terms.
  constexpr int64_t kMostElements = 1 << 24;
  constexpr double kMostTerms = 0x1p32;
  const int64_t elements = element_count(result);
  if (elements > kMostElements) {
    throw UserError(
        fmt::format("shape {} is past the limit of {} elements", to_string(result), kMostElements));
  }
  if (static_cast<double>(elements) * terms_in_each > kMostTerms) {
    throw UserError(fmt::format("the call is past the limit of {} terms", kMostTerms));
  }
}

}  // namespace opconform
