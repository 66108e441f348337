#include "reference/enclosure/evaluator.hpp"

namespace opconform {

Evaluator Evaluator::reference() {
  Evaluator exact({}, true);
  exact.has_doubts_ = false;
  return exact;
}

Evaluator Evaluator::estimate() {
  Evaluator hardware = reference();
  hardware.is_precise_ = false;
  return hardware;
}

Evaluator Evaluator::outline() {
  Evaluator forms = estimate();
  forms.is_outline_ = true;
  return forms;
}

void Evaluator::count_terms(int64_t in_one, int64_t in_all) {
  length = std::max(length, in_one);
  terms += in_all;
}

std::vector<Tensor> evaluate(const Formula& formula, const Call& call, DType index_type) {
  Evaluator exact = Evaluator::reference();
  std::vector<Tensor> results;
  for (const Enclosure& result : formula(exact, call, index_type)) {
    results.push_back(result.rounded());
  }
  return results;
}

}  // namespace opconform
