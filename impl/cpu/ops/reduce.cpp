#include <algorithm>
#include <cmath>

#include "impl/cpu/fold_axes.hpp"
#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {
namespace {

Fold fold_for(Reduction reduction, Type result) {
  switch (reduction) {
    case Reduction::kMin:
      return Fold::kMin;
    case Reduction::kMax:
      return Fold::kMax;
    case Reduction::kSum:
    case Reduction::kMean:
      return result == Type::kBool ? Fold::kCountNonzero : Fold::kSum;
    case Reduction::kNanSum:
      return result == Type::kBool ? Fold::kCountNonzero : Fold::kNanSum;
    default:
      return Fold::kCountNonzero;
  }
}

// A sum converts each element to its dtype first. A mean rounds none that is floating-point.
Type term_type(Reduction reduction, const ReductionArguments& a) {
  if (reduction != Reduction::kMean) return a.result_type;
  return a.x.type == Type::kFloat64 ? a.x.type : compute_type(a.result_type);
}

// Whether folding x as it is gives what folding it as `terms` would. Integer sums wrap, so they
// may be narrowed at the end.
bool folds_alike(Type x, Type terms) {
  if (!is_real(x)) return !is_real(terms);
  return x == terms || compute_type(x) == terms;
}

Dense converted(const View& x, Type type) {
  Dense result(type, x.shape);
  if (!is_real(x.type)) {
    result.assign(x.integers());
    return result;
  }
  const std::vector<double> values = x.reals();
  if (is_real(type)) {
    result.assign(values);
    return result;
  }
  // A value that int64 cannot hold has no defined conversion, and counts as 0.
  std::vector<int64_t> integers(values.size());
  std::ranges::transform(values, integers.begin(), [](double value) {
    return value >= -0x1p63 && value < 0x1p63 ? static_cast<int64_t>(value) : 0;
  });
  result.assign(integers);
  return result;
}

void write_result(const Machine& machine, Reduction reduction, int64_t terms, const Dense& totals,
                  const View& result) {
  if (totals.type == Type::kInt64) {
    if (reduction == Reduction::kAll) {
      for (int64_t& count : totals.elements<int64_t>()) count = count == terms ? 1 : 0;
    }
    return result.assign(totals.elements<const int64_t>());
  }
  with_compute_type(totals.type, [&]<class T>(T) {
    if (reduction == Reduction::kMean) {
      for (T& sum : totals.elements<T>()) sum = static_cast<T>(sum / static_cast<double>(terms));
    }
    if (compute_type(result.type) != totals.type) return result.assign(totals.reals());
    round_into<T>(machine, totals, result);
  });
}

}  // namespace

void reduce(const Machine& machine, Call& call, Reduction reduction) {
  ReductionArguments a = read_reduction_arguments(call, reduction);
  // int8 has no kernels of its own.
  std::optional<Dense> widened_input;
  if (a.x.type == Type::kInt8) a.x = widened_input.emplace(converted(a.x, Type::kInt32));
  const Fold fold = fold_for(reduction, a.result_type);
  const Type terms = term_type(reduction, a);
  const Dense totals = fold == Fold::kCountNonzero || folds_alike(a.x.type, terms)
                           ? fold_axes(machine, fold, a.x, a.reduced)
                           : fold_axes(machine, fold, converted(a.x, terms), a.reduced);
  write_result(machine, reduction, a.terms, totals, call.output(a.result_type, a.result_shape));
}

}  // namespace opconform::impl::cpu
