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
  require(
      std::ranges::all_of(values, [](double value) { return value >= -0x1p63 && value < 0x1p63; }),
      "x holds a value that no integer dtype can");
  result.assign(std::vector<int64_t>(values.begin(), values.end()));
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
    round_into<T>(machine, totals, result);
  });
}

}  // namespace

void reduce(const Machine& machine, Call& call, Reduction reduction) {
  const ReductionArguments a = read_reduction_arguments(call, reduction);
  const Fold fold = fold_for(reduction, a.result_type);
  // As in PyTorch, a sum converts each element to its dtype first, but a mean no further than to
  // the type it accumulates in.
  const Type terms = reduction == Reduction::kMean ? compute_type(a.result_type) : a.result_type;
  const Dense totals = fold == Fold::kCountNonzero || folds_alike(a.x.type, terms)
                           ? fold_axes(machine, fold, a.x, a.reduced)
                           : fold_axes(machine, fold, converted(a.x, terms), a.reduced);
  write_result(machine, reduction, a.terms, totals, call.output(a.result_type, a.result_shape));
}

}  // namespace opconform::impl::cpu
