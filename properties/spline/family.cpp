#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "properties/probe/probing.hpp"
#include "properties/spline/checks.hpp"
#include "properties/spline/habits.hpp"
#include "properties/spline/judge.hpp"
#include "properties/spline/laws.hpp"
#include "properties/spline/simplify.hpp"
#include "properties/table/families.hpp"
#include "reference/spline/basis.hpp"
#include "reference/spline/calls.hpp"

namespace opconform {
namespace spline {
namespace {

std::vector<std::string> features_of(const Call& call) {
  if (call.op.starts_with("spline_weighting")) return {};
  const Grid grid(call);
  std::vector<std::string> features{fmt::format("degree {}", grid.degree),
                                    fmt::format("{} dimensions", grid.dimensions())};
  if (std::ranges::count(grid.cells, 0) > 0) features.emplace_back("axis without cells");
  if (std::ranges::min(grid.sizes) <= grid.degree) features.emplace_back("repeated weight");
  const std::vector<double> pseudo = call.tensor("pseudo").reals();
  if (std::ranges::count(pseudo, 1.0) > 0) features.emplace_back("pseudo = 1");
  for (size_t i = 0; i < pseudo.size(); ++i) {
    const double scaled = pseudo[i] * static_cast<double>(grid.cells[i % grid.cells.size()]);
    if (scaled > 0 && pseudo[i] < 1 && scaled == std::floor(scaled)) {
      features.emplace_back("inner knot");
      break;
    }
  }
  return features;
}

Op op_of(const Signature& signature) {
  Op op = builder::op_from(signature);
  op.judge = [](const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                Tier tier) { return judge_call(call, outputs, contract, tier).verdict; };
  op.checks = checks_of(signature);
  std::ranges::move(builder::crossed_checks(signature, habits_of(signature)),
                    std::back_inserter(op.checks));
  op.simplify = simpler_calls;
  op.features = features_of;
  op.probing = spline_probing(op.name);
  return op;
}

}  // namespace
}  // namespace spline

Family spline_family() {
  Family family{{}, spline::laws()};
  std::ranges::transform(spline::signatures(), std::back_inserter(family.ops), spline::op_of);
  return family;
}

}  // namespace opconform
