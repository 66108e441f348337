#include "properties/probe/bench.hpp"

#include <algorithm>

#include "properties/generate/check.hpp"

namespace opconform::probe {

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
  std::vector<Case> cases;
  for (const Check& check : checks_for(setting)) {
    for (int i = 0; check.kind.name == kind && i < std::min(check.count, most); ++i) {
      cases.push_back(generate_case(check, kDefaultSeed, i));
    }
  }
  return cases;
}

}  // namespace opconform::probe
