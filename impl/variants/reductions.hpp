// What the variants of the reductions share: witnesses, and ways to edit a row.
#pragma once

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

// The result hinges on the element at this row-major position.
Request hinging(Name op, const Shape& shape, const Shape& dims, int64_t position,
                Type type = kFloat32);
// The values, repeated up to `length`. They are negated for a minimum.
Request of(Name op, const std::vector<double>& values, Type type = kFloat32, int64_t length = 0);
Request of_integers(Name op, const Shape& values, Type type = kInt64);
Request as(Request call, const char* dtype);
std::function<void(Request&)> reads_as(double (*read)(double));
// The elements behind each result if they are adjacent in x, and otherwise 0.
int64_t dense_row_length(const Request& call);
// Edits each dense row of an integer x, if rows are at least `shortest` long.
std::function<void(Request&)> each_long_row(int64_t shortest, void (*edit)(std::span<int64_t>));
// Another reduction over the call's own axes, done right.
Array plainly_reduced(Name op, Request call);
using Row = std::vector<double>;
// The elements behind each result.
std::vector<Row> rows_of(const Request& call);
// If rows are at least `shortest` long, each result becomes `fold` of its row and its right value.
std::function<void(const Request&, Results&)> refolding(int64_t shortest,
                                                        double (*fold)(const Row&, double right));

}  // namespace opconform::impl::variants
