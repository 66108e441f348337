#include "properties/spline/judge.hpp"

#include <algorithm>
#include <array>

#include "properties/judge/judge.hpp"
#include "properties/spline/expectations.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

// A backend may leave out the gradient of an absent input, or fill its place with anything.
std::vector<const Tensor*> present_outputs(const Call& call, const std::vector<Result>& results,
                                           const std::vector<Tensor>& outputs) {
  const std::vector<std::string> names = result_names(call.op);
  std::vector<const Tensor*> present;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs.size() != names.size() ||
        std::ranges::count(results, names[i], &Result::name) > 0) {
      present.push_back(&outputs[i]);
    }
  }
  return present;
}

// Picks for each edge the choice of cells that suits the backend's row best.
class CellChooser {
 public:
  CellChooser(const Expectation& expectation, const Tensor& output, const Tensor* weight_index,
              const Comparison& comparison)
      : expectation_(expectation),
        comparison_(comparison),
        values_(Array<double>::of(output)),
        given_index_(weight_index == nullptr ? Indices() : Indices::of(*weight_index)) {}

  std::vector<int64_t> best_rows() const {
    std::vector<int64_t> rows(expectation_.first_row.begin(), expectation_.first_row.end() - 1);
    for (int64_t e = 0; e < values_.rows; ++e) {
      const int64_t end = expectation_.first_row[e + 1];
      if (end - rows[e] == 1) continue;
      Misfit least = misfit(e, rows[e]);
      for (int64_t row = rows[e] + 1; row < end && least != Misfit{}; ++row) {
        if (const Misfit other = misfit(e, row); other < least) {
          least = other;
          rows[e] = row;
        }
      }
    }
    return rows;
  }

 private:
  // Wrong indices, then values outside their intervals, then values too close to call.
  using Misfit = std::array<int64_t, 3>;

  Misfit misfit(int64_t e, int64_t row) const {
    Misfit counts{};
    for (int64_t c = 0; c < values_.columns; ++c) {
      if (given_index_.rows > 0)
        counts[0] += given_index_(e, c) != expectation_.weight_index(row, c);
      const auto fit =
          comparison_.fit(values_(e, c), expectation_.bounds.intervals[row * values_.columns + c]);
      counts[1] += fit == Comparison::Fit::kOutside;
      counts[2] += fit == Comparison::Fit::kUndecided;
    }
    return counts;
  }

  const Expectation& expectation_;
  const Comparison& comparison_;
  Array<double> values_;
  Indices given_index_;
};

std::vector<Interval> rows_of(std::vector<Interval> intervals, const std::vector<int64_t>& rows,
                              int64_t width) {
  // Rows only ever move toward the front.
  for (int64_t e = 0; e < std::ssize(rows); ++e) {
    if (rows[e] != e) std::copy_n(&intervals[rows[e] * width], width, &intervals[e * width]);
  }
  intervals.resize(rows.size() * width);
  return intervals;
}

Verdict judge_forms(const std::vector<Result>& results, const std::vector<const Tensor*>& outputs,
                    DType dtype, const Contract& contract) {
  Verdict verdict;
  for (size_t i = 0; i < results.size(); ++i) {
    // int32 is the weaker declaration, so it admits int64.
    const DType index_type =
        outputs[i]->dtype() == DType::kInt64 ? DType::kInt64 : contract.index_type();
    verdict.merge(expect_form(results[i].name, *outputs[i],
                              results[i].name == "weight_index" ? index_type : dtype,
                              results[i].shape));
  }
  return verdict;
}

std::optional<std::vector<Expectation>> expect(const Call& call, const Contract& contract,
                                               Tier tier) {
  if (call.op.starts_with("spline_weighting")) return expect_weighting(call, contract, tier);
  const Placement placement(call, contract);
  if (!placement.is_resolved()) return std::nullopt;
  if (call.op.starts_with("spline_basis")) return expect_basis(call, placement, contract, tier);
  return expect_conv(call, placement, contract, tier);
}

}  // namespace

Judgement judge_call(const Call& call, const std::vector<Tensor>& all_outputs,
                     const Contract& contract, Tier tier) {
  const std::vector<Result> results = results_of(call);
  const std::vector<const Tensor*> outputs = present_outputs(call, results, all_outputs);
  if (outputs.size() != results.size()) return {expect_output_count(all_outputs, results.size())};
  const Verdict forms = judge_forms(results, outputs, dtype_of(call), contract);
  if (forms.failed()) return {forms};
  auto expectations = expect(call, contract, tier);
  if (!expectations) return {{Outcome::kInconclusive}};

  const Comparison comparison(dtype_of(call), contract, tier);
  const Tensor* weight_index = call.op == "spline_basis" ? outputs[1] : nullptr;
  Judgement judgement{{Outcome::kInconclusive}};
  for (size_t i = 0; i < expectations->size(); ++i) {
    Expectation& expectation = (*expectations)[i];
    const auto& [name, shape] = results[i];
    std::vector<Interval>& intervals = expectation.bounds.intervals;
    if (!expectation.first_row.empty()) {
      const auto rows = CellChooser(expectation, *outputs[i], weight_index, comparison).best_rows();
      intervals = rows_of(std::move(intervals), rows, shape[1]);
      if (weight_index != nullptr) {
        const Indices chosen = gather_rows(expectation.weight_index, rows);
        Verdict indices =
            expect_equal("weight_index", *weight_index,
                         Tensor::of_integers(weight_index->dtype(), shape, chosen.data));
        if (indices.failed()) indices.cause = "index";
        judgement.verdict.merge(indices);
      }
    }
    Verdict verdict = comparison.judge(name, *outputs[i], shape, intervals);
    verdict.length = expectation.bounds.length;
    verdict.terms = expectation.bounds.terms;
    judgement.verdict.merge(verdict);
    judgement.intervals.push_back(std::move(intervals));
  }
  return judgement;
}

}  // namespace opconform::spline
