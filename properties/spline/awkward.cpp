#include "properties/spline/awkward.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

#include "properties/judge/judge.hpp"
#include "properties/spline/generate.hpp"

namespace opconform::spline {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

void scale(Tensor& tensor, int64_t exponent) {
  std::vector<double> values = tensor.reals();
  for (double& value : values) value = std::ldexp(value, static_cast<int>(exponent));
  tensor = Tensor::of_reals(tensor.dtype(), tensor.shape(), values);
}

void scale_slices(Tensor& tensor, size_t axis, const std::vector<int64_t>& exponents) {
  const int64_t stride = row_major_strides(tensor.shape())[axis];
  std::vector<double> values = tensor.reals();
  for (size_t flat = 0; flat < values.size(); ++flat) {
    values[flat] =
        std::ldexp(values[flat], static_cast<int>(exponents[flat / stride % exponents.size()]));
  }
  tensor = Tensor::of_reals(tensor.dtype(), tensor.shape(), values);
}

using Spoiler = std::function<void(Call&)>;

// Each way to break one rule of the call's domain.
std::vector<Spoiler> spoilers_for(Draw& draw, const Sizes& sizes) {
  std::vector<Spoiler> spoilers;
  const auto put = [&](const std::string& name, std::initializer_list<double> values) {
    for (const double value : values) {
      spoilers.emplace_back([=, &draw](Call& call) {
        call.tensor(name).set_real(draw.data.position(call.tensor(name).size()), value);
      });
    }
  };
  for (const Parameter& parameter : draw.setting.op->parameters) {
    const std::string& name = parameter.name;
    if (parameter.points_into != 0) {
      const auto extent = static_cast<double>(sizes[parameter.points_into]);
      put(name, {-1, extent, extent + 65536});
    } else if (name == "pseudo") {
      put(name, {-0.3, -0.01, next_above(draw.setting.dtype, 1), 1.5, kNan, HUGE_VAL});
    } else if (name == "kernel_size") {
      put(name, {0, -1});
      spoilers.emplace_back([](Call& call) {
        call.tensor("is_open_spline").set_integer(0, 1);
        call.tensor("kernel_size").set_integer(0, call.get<int64_t>("degree") - 1);
      });
    } else if (name == "degree") {
      for (const int64_t degree : {0, 4}) {
        spoilers.emplace_back([=](Call& call) { call.at("degree") = degree; });
      }
    }
    if (!parameter.is_tensor() || parameter.optional) continue;
    spoilers.emplace_back([=, &draw](Call& call) {
      Tensor& tensor = call.tensor(name);
      const int64_t axis = draw.integer(0, tensor.rank() - 1);
      // Weights to spare are harmless, so a backend need not refuse them.
      if (parameter.axes[axis] == 'K') return;
      std::vector<int64_t> positions = draw.data.permutation(tensor.extent(axis));
      positions.push_back(0);
      tensor = tensor.take(axis, positions);
    });
  }
  return spoilers;
}

}  // namespace

Call generate_range_call(Draw& draw) {
  const Sizes sizes = draw.index % 17 == 16
                          ? paired_sizes(draw)
                          : draw.pick({tiny_sizes, small_sizes, vector_sizes})(draw);
  const bool overflows = draw.index % 11 == 10;
  const Values mixed = draw.chance(0.6) ? Values::kExact : Values::kFull;
  Call call = generate_call(draw, sizes, overflows ? Values::kPositive : mixed);
  const std::vector<Tensor*> factors = factors_of(call);
  const int64_t count = std::ssize(factors);
  Tensor& first = *factors[draw.index % count];
  Tensor& second =
      *factors[(draw.index + draw.integer(1, std::max<int64_t>(count - 1, 1))) % count];
  const Format& format = format_of(draw.setting.dtype);
  // Generated values are below 8.
  const int64_t highest = format.max_exponent - 2;
  const int64_t subnormal = format.min_exponent - draw.data.integer(3, format.precision - 3);
  if (overflows) {
    // These values are below 2, so the inputs stay finite.
    scale(first, format.max_exponent);
    if (count > 1) scale(second, 4);
    return call;
  }
  switch (draw.index / count % 6) {
    case 0:
      scale(first, subnormal);
      break;
    case 1:
      scale(first, subnormal);
      if (count > 1) scale(second, draw.data.integer(format.precision, highest));
      break;
    case 2:
      scale(first, highest - draw.data.integer(0, 6));
      break;
    case 3: {
      // Past what a narrower type holds, in a product that this one does hold.
      const int64_t exponent = draw.data.integer(highest / 8, highest - 4);
      scale(first, exponent);
      if (count > 1) scale(second, -exponent + draw.data.integer(0, 4));
      break;
    }
    case 4:
      // The smallest normal numbers, which no contract may flush.
      scale(first, format.min_exponent);
      break;
    default:
      scale(first, draw.data.integer(format.min_exponent + 3, -4));
  }
  return call;
}

Call generate_uneven_call(Draw& draw) {
  const Sizes sizes = vector_sizes(draw);
  Call call = generate_call(draw, sizes, Values::kFull);
  std::vector<const Parameter*> factors;
  std::string letters;
  for (const Parameter& parameter : draw.setting.op->parameters) {
    if (parameter.kind != Parameter::Kind::kData || parameter.name == "pseudo") continue;
    if (call.has(parameter.name)) factors.push_back(&parameter);
    std::ranges::copy_if(parameter.axes, std::back_inserter(letters),
                         [&](char letter) { return letters.find(letter) == std::string::npos; });
  }
  const char letter = letters[draw.index % letters.size()];
  const int reach = std::min(format_of(draw.setting.dtype).max_exponent / 2, 20);
  std::vector<int64_t> exponents(sizes[letter]);
  for (int64_t& exponent : exponents) exponent = draw.data.integer(-reach, reach);
  for (const Parameter* factor : factors) {
    const size_t axis = factor->axes.find(letter);
    if (axis == std::string::npos) continue;
    scale_slices(call.tensor(factor->name), axis, exponents);
    // The next factor undoes it, so that the term of a small value is as large as any.
    for (int64_t& exponent : exponents) exponent = -exponent;
  }
  return call;
}

Call generate_special_call(Draw& draw) {
  const Sizes sizes = draw.index % 7 == 6 ? paired_sizes(draw)
                      : draw.chance(0.4)  ? vector_sizes(draw)
                                          : small_sizes(draw);
  Call call = generate_call(draw, sizes, Values::kFull);
  const std::vector<Tensor*> factors = factors_of(call);
  Tensor& factor = *factors[draw.index % factors.size()];
  for (int64_t placed = draw.data.integer(1, 3); placed > 0; --placed) {
    const double special = draw.data.pick({kNan, kNan, HUGE_VAL, -HUGE_VAL});
    // The ends of a row are what a neighbouring row's spare lanes read.
    int64_t flat = 0;
    for (const int64_t extent : factor.shape()) flat = flat * extent + draw.data.position(extent);
    factor.set_real(flat, special);
  }
  return call;
}

Call generate_edgeless_call(Draw& draw) {
  Sizes sizes = small_sizes(draw);
  sizes.extents['E'] = 0;
  return generate_call(draw, sizes, Values::kExact);
}

Call generate_invalid_call(Draw& draw) {
  const Sizes sizes = small_sizes(draw);
  const Call valid = generate_call(draw, sizes, Values::kExact);
  const std::vector<Spoiler> spoilers = spoilers_for(draw, sizes);
  // Lengthening an axis that no other tensor shares breaks no rule.
  for (size_t turn = draw.index;; ++turn) {
    Call call = valid;
    spoilers[turn % spoilers.size()](call);
    if (why_invalid(call, draw.setting.contract)) return call;
  }
}

}  // namespace opconform::spline
