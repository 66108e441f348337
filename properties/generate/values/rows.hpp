// Fills a tensor whose elements are folded into outputs, with one sort of value or with several.
#pragma once

#include "properties/generate/values/folds.hpp"

namespace opconform::builder {

// If `mixed`, about half of the outputs get `fill` and the others other sorts, so that one costly
// shape meets many values. The tensor is all zero. Without a `variety`, the seed picks one.
void fill_rows(Draw& draw, Tensor& tensor, const std::vector<bool>& folded, Fold fold, DType result,
               Filler fill, bool mixed, std::optional<int> variety = {});

}  // namespace opconform::builder
