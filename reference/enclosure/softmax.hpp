// Normalised exponentials of rows: in one pass or several, in tiles, and in base e or 2.
#pragma once

#include "reference/enclosure/evaluator.hpp"

namespace opconform {

Enclosure softmax(Evaluator& in, const Tensor& x, const Grouping& over);
Enclosure log_softmax(Evaluator& in, const Tensor& x, const Grouping& over);
Enclosure logsumexp(Evaluator& in, const Tensor& x, const Grouping& over);

// A query or a key, with what it may lose by being scaled before its product. It is not scaled.
Enclosure prescaled(const Evaluator& in, const Tensor& x, Wide scale);
// The softmax along the last axis of scale * products + bias, as an operand of a second product.
// The bias has an element for each product, or none at all.
Enclosure attention_weights(Evaluator& in, const Enclosure& products, Wide scale,
                            const std::vector<double>& bias);

}  // namespace opconform
