// The values of index tensors.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// Indices below `targets`. With `in_pairs`, the first axis has the two ends of a graph's edges.
Tensor draw_indices(Stream& stream, Pattern pattern, const Shape& shape, int64_t targets,
                    bool in_pairs);

// Of node `rung` in a ladder.
inline int64_t ladder_degree(int64_t rung) { return (int64_t{4} << rung / 3) + rung % 3 - 1; }

}  // namespace opconform::builder
