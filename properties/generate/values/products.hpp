// Values for the factors of a sum of products, which keep its bound sharp at any length.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// Fills the tensors that have a range, and so are no factors themselves. It is given the bits that
// the arithmetic holds exactly and the terms in a sum, and returns the bits left for the factors.
using RangedFiller = std::function<int(Draw&, Call&, const Chosen&, int bits, double terms)>;

// The call has its shapes, attributes and indices.
void fill_factors(Draw& draw, const Signature& signature, Call& call, const Chosen& chosen,
                  const RangedFiller& fill_ranged);

inline bool is_whole(Factors sort) {
  return sort != Factors::kSharp && sort != Factors::kFull && sort != Factors::kFewTerms &&
         sort != Factors::kOneSign && sort != Factors::kEqual && sort != Factors::kUneven;
}

}  // namespace opconform::builder
