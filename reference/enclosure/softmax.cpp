// docs/method/function-bounds.md derives these bounds.
#include "reference/enclosure/softmax.hpp"

#include <algorithm>
#include <numbers>

#include "reference/enclosure/softmax_row.hpp"

namespace opconform {
namespace {

// Calls visit(row, index) for each row, whose elements are score_at(H{}, index, i).
template <class S, class ScoreAt, class Visit>
void for_each_row(const Evaluator& in, DType real, RowUse use, int64_t rows, int64_t length,
                  ScoreAt score_at, Visit visit) {
  const auto tried = [&]<class H>(SoftmaxRow<H>& row, int64_t index) {
    const bool serves = row.read([&](int64_t i) { return score_at(H{}, index, i); });
    if (serves) visit(row, index);
    return serves;
  };
  SoftmaxRow<S> usual(in, real, length, use);
  std::optional<SoftmaxRow<Wide>> wide;
  for (int64_t index = 0; index < rows; ++index) {
    if (tried(usual, index)) continue;
    if (!wide) wide.emplace(in, real, length, use);
    tried(*wide, index);
  }
}

enum class Wanted { kProbabilities, kLogProbabilities, kLogOfSum };

template <class S>
Enclosure of_rows_in(Evaluator& in, const Tensor& x, const Grouping& over, Wanted wanted) {
  in.count_terms(over.length(), x.size());
  const IntervalsOf<double> scores(in.read(x));
  IntervalWriter<S> results(x.dtype(), wanted == Wanted::kLogOfSum ? over.shape() : x.shape());
  std::vector<int64_t> starts(over.outputs());
  std::vector<int64_t> offsets(over.length());
  for (int64_t i = 0; i < over.outputs() && x.size() > 0; ++i) starts[i] = over.flat_of(i, 0);
  for (int64_t i = 0; i < over.length() && x.size() > 0; ++i) offsets[i] = over.flat_of(0, i);
  for_each_row<S>(
      in, x.dtype(),
      wanted == Wanted::kProbabilities ? RowUse::kProbabilities : RowUse::kLogarithms,
      over.outputs(), over.length(),
      [&]<class H>(H, int64_t index, int64_t i) {
        return scores.at<H>(starts[index] + offsets[i]);
      },
      [&](const auto& row, int64_t index) {
        if (wanted == Wanted::kLogOfSum) return results.set(index, row.log_of_sum());
        for (int64_t i = 0; i < over.length(); ++i) {
          results.set(starts[index] + offsets[i], wanted == Wanted::kProbabilities
                                                      ? row.probability(i)
                                                      : row.log_probability(i));
        }
      });
  return std::move(results).enclosure();
}

Enclosure of_rows(Evaluator& in, const Tensor& x, const Grouping& over, Wanted wanted) {
  if (in.is_outline())
    return Tensor(x.dtype(), wanted == Wanted::kLogOfSum ? over.shape() : x.shape());
  return in.in_hardware_scalar_of(x.dtype(),
                                  [&]<class S>(S) { return of_rows_in<S>(in, x, over, wanted); });
}

template <class S>
Enclosure weights_in(const Evaluator& in, const Enclosure& products, S scale,
                     const std::vector<double>& bias) {
  using enum Function;
  const DType real = products.dtype();
  const Calculator calculator(in, real, true);
  const S unit = calculator.step.unit;
  const S largest = calculator.step.largest;
  // The scale may be a quotient by a root, and each operand may get its root in turn.
  const S of_scale = compound(
      growth(calculator.relative_error(kSqrt), 3),
      compound(std::max(calculator.relative_error(kDiv), calculator.relative_error(kRsqrt)),
               growth(unit, 4)));
  const int64_t length = products.shape().back();
  const IntervalsOf<S> sums(products);
  const auto score_at = [&]<class H>(H, int64_t index, int64_t i) {
    IntervalIn<H> score = sums.template at<H>(index * length + i);
    const H added = bias.empty() ? 0 : bias[index * length + i];
    const H reach = scale * score.reach();
    // Only a kept NaN settles its row.
    const bool is_wild = std::isnan(score.centre) ? std::isinf(added) : !(2 * reach < largest);
    const bool is_masked = std::isinf(added) && added < 0;
    score.radius = is_masked || is_wild || !in.has_doubts()
                       ? 0
                       : scale * score.radius + of_scale * reach + 3 * unit * std::abs(added);
    score.centre = is_masked ? added : is_wild ? 0 : scale * score.centre + added;
    if (is_wild || (added > 0 && !(2 * added < largest))) score.also = kAnything;
    return score;
  };
  IntervalWriter<S> weights(real, products.shape());
  for_each_row<S>(in, real, RowUse::kWeights, products.size() / length, length, score_at,
                  [&](const auto& row, int64_t index) {
                    for (int64_t i = 0; i < length; ++i)
                      weights.set(index * length + i, row.probability(i));
                  });
  return std::move(weights).enclosure();
}

}  // namespace

Enclosure softmax(Evaluator& in, const Tensor& x, const Grouping& over) {
  return of_rows(in, x, over, Wanted::kProbabilities);
}

Enclosure log_softmax(Evaluator& in, const Tensor& x, const Grouping& over) {
  return of_rows(in, x, over, Wanted::kLogProbabilities);
}

Enclosure logsumexp(Evaluator& in, const Tensor& x, const Grouping& over) {
  return of_rows(in, x, over, Wanted::kLogOfSum);
}

Enclosure prescaled(const Evaluator& in, const Tensor& x, Wide scale) {
  if (!in.has_doubts()) return x;
  const Arithmetic arithmetic = in.arithmetic(x.dtype());
  const Step& store = arithmetic.store;
  // The scale may hold log2(e), and its root may be taken.
  const Wide relative = compound(growth(arithmetic.compute.unit, 2), store.unit);
  const Wide least = format_of(arithmetic.held).smallest_normal / std::min<Wide>(scale, 1);
  const Enclosure seen = in.read(x);
  std::vector<Doubt> doubts = seen.doubts();
  doubts.resize(x.size());
  for_each_centre<double>(seen, [&](int64_t flat, double value) {
    if (value == 0 || !std::isfinite(value)) return;
    doubts[flat].radius +=
        relative * std::abs(value) +
        (std::abs(value) < least ? store.underflow / std::min<Wide>(scale, 1) : 0);
    if (std::abs(value) * scale * std::numbers::log2e > store.largest)
      doubts[flat].also = kAnything;
  });
  return seen.with(x.dtype(), std::move(doubts));
}

Enclosure attention_weights(Evaluator& in, const Enclosure& products, Wide scale,
                            const std::vector<double>& bias) {
  if (in.is_outline()) return products;
  return in.in_hardware_scalar_of(
      products.dtype(), [&]<class S>(S) { return weights_in<S>(in, products, scale, bias); });
}

}  // namespace opconform
