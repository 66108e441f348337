#include "properties/judge/formula.hpp"

#include <algorithm>
#include <array>

#include "properties/judge/judge.hpp"
#include "reference/enclosure/range.hpp"

namespace opconform {
namespace {

// Picks for each row of the outputs the candidate that suits it best, in all results at once.
class RowChooser {
 public:
  void add(const Enclosure& result, const Tensor& output, const Comparison& comparison) {
    results_.push_back({result.intervals(), Enclosure(output).centres<Wide>(),
                        output.size() / output.extent(0), is_real(output.dtype()), comparison});
  }

  std::vector<int64_t> best_rows(const std::vector<int64_t>& first_row) const {
    std::vector<int64_t> rows(first_row.begin(), first_row.end() - 1);
    for (size_t given = 0; given < rows.size(); ++given) {
      const int64_t end = first_row[given + 1];
      if (end - rows[given] == 1) continue;
      Misfit least = misfit(given, rows[given]);
      for (int64_t row = rows[given] + 1; row < end && least != Misfit{}; ++row) {
        if (const Misfit other = misfit(given, row); other < least) {
          least = other;
          rows[given] = row;
        }
      }
    }
    return rows;
  }

 private:
  // Wrong indices, then values outside their intervals, then values too close to call.
  using Misfit = std::array<int64_t, 3>;

  Misfit misfit(int64_t given, int64_t row) const {
    Misfit counts{};
    for (const auto& [candidates, values, width, is_real, comparison] : results_) {
      for (int64_t c = 0; c < width; ++c) {
        const auto fit = comparison.fit(values[given * width + c], candidates[row * width + c]);
        counts[is_real ? 1 : 0] += fit == Comparison::Fit::kOutside;
        counts[2] += fit == Comparison::Fit::kUndecided;
      }
    }
    return counts;
  }

  struct Result {
    std::vector<Interval> candidates;
    std::vector<Wide> values;
    int64_t width;
    bool is_real;
    Comparison comparison;
  };
  std::vector<Result> results_;
};

bool has_nan(const Tensor* output) {
  bool found = false;
  if (!is_real(output->dtype())) return found;
  for_each_centre<double>(*output, [&](int64_t, double value) { found |= std::isnan(value); });
  return found;
}

std::vector<Enclosure> results_by(Evaluator& route, const Formula& formula, const Call& call,
                                  const Contract& contract) {
  std::vector<Enclosure> results = formula(route, call, contract.index_type());
  for (Enclosure& result : results) result = route.written(result);
  return results;
}

void choose_rows(std::vector<Enclosure>& results, const std::vector<const Tensor*>& outputs,
                 const Contract& contract, Tier tier) {
  RowChooser chooser;
  std::vector<size_t> open;
  for (size_t r = 0; r < results.size(); ++r) {
    if (results[r].shape() == outputs[r]->shape()) continue;
    chooser.add(results[r], *outputs[r], {results[r].dtype(), contract, tier});
    open.push_back(r);
  }
  if (open.empty()) return;
  const std::vector<int64_t> rows = chooser.best_rows(results[open[0]].first_rows());
  for (const size_t r : open) results[r] = results[r].take(rows);
}

// For each element of the output, the interval that suits it better.
Enclosure better_of(const Enclosure& first, const Enclosure& second, const Tensor& output,
                    const Comparison& comparison) {
  const std::vector<Interval> ones = first.intervals();
  const std::vector<Interval> others = second.intervals();
  Elements better(first.dtype(), first.shape());
  for_each_centre<Wide>(output, [&](int64_t flat, Wide value) {
    const bool is_other = comparison.fit(value, others[flat]) < comparison.fit(value, ones[flat]);
    better.add(is_other ? others[flat] : ones[flat]);
  });
  return std::move(better).enclosure();
}

}  // namespace

Judgement judge_formula(const Formula& formula, const std::vector<std::string>& names,
                        const Call& call, const std::vector<const Tensor*>& outputs,
                        const Contract& contract, Tier tier) {
  Evaluator first(contract, tier == Tier::kPrecise);
  first.asks_about_nan = std::ranges::any_of(outputs, has_nan);
  std::vector<Enclosure> results = results_by(first, formula, call, contract);
  // A count of elements may depend on the route.
  for (int route = 1; route <= first.forks && results[0].first_rows().empty() &&
                      results[0].shape() != outputs[0]->shape();
       ++route) {
    Evaluator other(contract, tier == Tier::kPrecise, route);
    std::vector<Enclosure> others = results_by(other, formula, call, contract);
    if (others[0].shape() == outputs[0]->shape()) results = std::move(others);
  }
  Verdict forms;
  for (size_t r = 0; r < results.size(); ++r) {
    Shape shape = results[r].shape();
    if (!results[r].first_rows().empty()) shape[0] = std::ssize(results[r].first_rows()) - 1;
    forms.merge(expect_form(names[r], *outputs[r], results[r].dtype(), shape));
  }
  if (forms.failed()) return {forms};
  choose_rows(results, outputs, contract, tier);

  Judgement judgement{{Outcome::kInconclusive}};
  for (size_t r = 0; r < results.size(); ++r) {
    const Enclosure& result = results[r];
    Enclosure& best = judgement.results.emplace_back(result);
    if (result.tensor() != nullptr && result.doubts().empty() &&
        result.tensor()->has_bits_of(*outputs[r])) {
      judgement.verdict.merge({});
      continue;
    }
    const Comparison comparison(result.dtype(), contract, tier);
    Verdict verdict = comparison.judge(names[r], *outputs[r], result);
    // The other routes are worked out only if the first will not do.
    for (int route = 1; route <= first.forks && verdict.outcome > Outcome::kPass; ++route) {
      Evaluator other(contract, tier == Tier::kPrecise, route);
      const Enclosure others = results_by(other, formula, call, contract)[r];
      if (others.size() != best.size()) continue;
      best = better_of(best, others, *outputs[r], comparison);
      verdict = comparison.judge(names[r], *outputs[r], best);
    }
    // Values that go with a wrong index are beside the point, so the index is reported.
    if (verdict.failed() && !is_real(result.dtype()) && !result.first_rows().empty()) {
      verdict.cause = "index";
      std::swap(verdict, judgement.verdict);
    }
    judgement.verdict.merge(verdict);
  }
  judgement.verdict.length = first.length;
  judgement.verdict.terms = first.terms;
  return judgement;
}

decltype(Op::judge) formula_judge(Formula formula, std::vector<std::string> names) {
  return [formula = std::move(formula), names = std::move(names)](
             const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
             Tier tier) {
    if (outputs.size() != names.size()) return expect_output_count(outputs, names.size());
    std::vector<const Tensor*> all;
    for (const Tensor& output : outputs) all.push_back(&output);
    return judge_formula(formula, names, call, all, contract, tier).verdict;
  };
}

}  // namespace opconform
