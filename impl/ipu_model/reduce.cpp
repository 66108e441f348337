// Reductions with float32 partials, taken in row-major order, and 32-bit wrapping integers.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "impl/ipu_model/kernels.hpp"

namespace opconform::impl::ipu {
namespace {

// A double holds every value of every type that the device has.
using Values = std::vector<double>;

// One total for each element of the result.
template <class Combine>
Values fold(const ReductionArguments& a, const Values& terms, double identity, Combine combine) {
  Shape steps(a.x.rank());
  int64_t size = 1;
  for (int64_t axis = a.x.rank() - 1; axis >= 0; --axis) {
    if (a.reduced[axis]) continue;
    steps[axis] = size;
    size *= a.x.shape[axis];
  }
  Values totals(size, identity);
  Shape position(a.x.rank());
  int64_t target = 0;
  for (const double term : terms) {
    totals[target] = combine(totals[target], term);
    for (int64_t axis = a.x.rank() - 1; axis >= 0; --axis) {
      target += steps[axis];
      if (++position[axis] < a.x.shape[axis]) break;
      target -= steps[axis] * std::exchange(position[axis], 0);
    }
  }
  return totals;
}

double wrapped(double value, Type integer) {
  if (integer == Type::kBool) return value != 0 ? 1 : 0;
  require(std::abs(value) < 0x1p63, "x holds a value that no integer dtype can");
  const auto whole = static_cast<int64_t>(value);
  return integer == Type::kUInt8 ? static_cast<uint8_t>(whole) : static_cast<int32_t>(whole);
}

class Summer {
 public:
  Summer(const Flags& flags, const ReductionArguments& a) : a_(a), half_(flags, Type::kFloat16) {}

  Values converted(Values values, Type type) {
    for (double& value : values) {
      value = type == Type::kFloat16   ? half_.round(value)
              : type == Type::kFloat32 ? FloatUnit::to_single(value)
                                       : wrapped(value, type);
    }
    return values;
  }

  // Rounded to `type` at the end only.
  Values sum(const Values& terms, Type type) {
    const auto add_reals = [](double a, double b) { return FloatUnit::to_single(a + b); };
    const auto add_integers = [](double a, double b) { return wrapped(a + b, Type::kInt32); };
    return converted(
        is_real(type) ? fold(a_, terms, 0, add_reals) : fold(a_, terms, 0, add_integers), type);
  }

  // Converts the sum, where PyTorch converts the terms.
  Values nansum(Values terms) {
    std::ranges::replace_if(
        terms, [](double term) { return std::isnan(term); }, 0);
    return converted(sum(terms, is_real(a_.x.type) ? a_.x.type : Type::kInt32), a_.result_type);
  }

  // Divides the rounded sum, so a float16 mean overflows when its sum does.
  Values mean(Values terms) {
    Values sums = sum(converted(std::move(terms), Type::kFloat32), a_.result_type);
    for (double& total : sums) total /= static_cast<double>(a_.terms);
    return converted(std::move(sums), a_.result_type);
  }

 private:
  const ReductionArguments& a_;
  FloatUnit half_;
};

Values totals_of(const Flags& flags, const ReductionArguments& a, Reduction reduction) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Summer summer(flags, a);
  Values x = load(a.x);
  switch (reduction) {
    case Reduction::kSum:
      return summer.sum(summer.converted(std::move(x), a.result_type), a.result_type);
    case Reduction::kNanSum:
      return summer.nansum(std::move(x));
    case Reduction::kMean:
      return summer.mean(std::move(x));
    case Reduction::kMin:
      return fold(a, x, kInfinity,
                  [](double m, double v) { return v < m || std::isnan(v) ? v : m; });
    case Reduction::kMax:
      return fold(a, x, -kInfinity,
                  [](double m, double v) { return v > m || std::isnan(v) ? v : m; });
    case Reduction::kAll:
      return fold(a, x, 1, [](double all, double v) { return v != 0 ? all : 0; });
    default:
      // As a bool, the count is `any`.
      return fold(a, x, 0, [](double count, double v) { return v != 0 ? count + 1 : count; });
  }
}

}  // namespace

void reduce(const Flags& flags, Call& call, Reduction reduction) {
  const ReductionArguments a = read_reduction_arguments(call, reduction, Type::kInt32);
  require_device_type(a.result_type);
  const View result = call.output(a.result_type, a.result_shape);
  result.assign(totals_of(flags, a, reduction));
}

}  // namespace opconform::impl::ipu
