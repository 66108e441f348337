// Tail probabilities that hold however far out: exact, or proven upper bounds.
#pragma once

#include <cstdint>

#include "properties/random/envelope.hpp"

namespace opconform {

// That `trials` independent events, each of probability `chance`, happen `count` times or more.
double binomial_tail(int64_t count, int64_t trials, double chance);
// The same on either side, for whichever probability within the odds fits best.
double binomial_tails(int64_t count, int64_t trials, Odds odds);

// Chernoff's bound on binomial_tail. It also holds if each event has its own bound on its
// probability given the earlier ones, and `chance` is the mean of those bounds.
double chernoff_tail(int64_t count, int64_t trials, double chance);
// Kullback and Leibler's divergence of an observed share from a probability.
double divergence(double share, double chance);

// Bernstein's and Freedman's bound on a sum of centred terms, or a martingale, being `excess` or
// more from zero. No term passes `reach`, and their variances sum to at most `variance`.
double bernstein_tails(double excess, double variance, double reach);

// Chernoff's bound on a sum of squares of `terms` independent variables, each sub-Gaussian with a
// variance proxy of 1.
double square_sum_tail(double sum, int64_t terms);

}  // namespace opconform
