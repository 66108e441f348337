#include "properties/random/statistics/tails.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

namespace opconform {

double binomial_tail(int64_t count, int64_t trials, double chance) {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  if (count <= 0 || chance >= 1) return 1;
  if (chance <= 0) return 0;
  return boost::math::ibeta(static_cast<double>(count), static_cast<double>(trials - count + 1),
                            chance, Policy());
}

double binomial_tails(int64_t count, int64_t trials, Odds odds) {
  return std::min({1.0, 2 * binomial_tail(count, trials, odds.most),
                   2 * binomial_tail(trials - count, trials, 1 - odds.least)});
}

double divergence(double share, double chance) {
  const auto term = [](double seen, double ideal) {
    return seen == 0 ? 0 : seen * std::log(seen / ideal);
  };
  return term(share, chance) + term(1 - share, 1 - chance);
}

double chernoff_tail(int64_t count, int64_t trials, double chance) {
  if (count <= trials * chance) return 1;
  return std::exp(-trials * divergence(static_cast<double>(count) / trials, chance));
}

double bernstein_tails(double excess, double variance, double reach) {
  if (excess <= 0) return 1;
  return std::min(1.0, 2 * std::exp(-excess * excess / (2 * (variance + reach * excess / 3))));
}

double square_sum_tail(double sum, int64_t terms) {
  if (sum <= terms) return 1;
  return std::exp((terms * std::log(sum / terms) + terms - sum) / 2);
}

}  // namespace opconform
