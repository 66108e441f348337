#include "properties/probe/bench.hpp"

#include <algorithm>

#include "properties/generate/check.hpp"

namespace opconform {

Tensor transposed(const Tensor& matrix) {
  const int64_t rows = matrix.extent(0);
  const int64_t columns = matrix.extent(1);
  Tensor result(matrix.dtype(), {columns, rows});
  for (int64_t flat = 0; flat < matrix.size(); ++flat) {
    result.set_real(flat % columns * rows + flat / columns, matrix.real(flat));
  }
  return result;
}

}  // namespace opconform

namespace opconform::probe {

const Probing& Bench::probing() const {
  static const Probing nothing;
  return setting.op->probing ? *setting.op->probing : nothing;
}

std::vector<Tensor> Bench::outputs_of(const Call& call) const {
  Reply reply = backend.call(fitted_to(call, setting.contract));
  if (reply.status != Reply::Status::kAnswered) throw NoAnswer("no answer: " + reply.message);
  return std::move(reply.outputs);
}

std::vector<double> Bench::values_of(const Call& call, int64_t count) const {
  const std::vector<Tensor> outputs = outputs_of(call);
  if (outputs.empty() || outputs[0].size() < count) throw NoAnswer("the result has a wrong shape");
  std::vector<double> values = outputs[0].reals();
  values.resize(count);
  return values;
}

std::vector<Case> Bench::cases_of(std::string_view kind, int most) const {
  if (max_shapes > 0) most = std::min(most, max_shapes);
  std::vector<Case> cases;
  for (const Check& check : checks_for(setting)) {
    for (int i = 0; check.kind.name == kind && i < std::min(check.count, most); ++i) {
      cases.push_back(generate_case(check, kDefaultSeed, i));
    }
  }
  return cases;
}

}  // namespace opconform::probe
