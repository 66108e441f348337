// Checks that any op can have, built on one of its own generators.
#pragma once

#include <functional>

#include "properties/generate/draw.hpp"
#include "properties/table/op.hpp"

namespace opconform {

using CallGenerator = std::function<Call(Draw&)>;

// Cases of one call.
Generator single(CallGenerator generate);

// The check, and then so many cases of another generator. Each counts its own cases from 0.
CheckKind followed_by(CheckKind kind, int cases, Generator generate);

// "strided": transposed, sliced, offset and broadcast views, for a backend that takes them.
CheckKind strided_check(int cases, CallGenerator generate);
// "sequence": calls of one shape with other values, and of other shapes, in one case.
CheckKind sequence_check(int cases, CallGenerator generate);
// "repeat": a call gives the same bits again after another, if the backend is deterministic.
CheckKind repeat_check(int cases, CallGenerator generate);
// "invalid": for a backend that validates. `generate` gives calls that it must refuse.
CheckKind invalid_check(int cases, CallGenerator generate);

// Equal calls of a case have equal results.
Law repeatable_law();

// A layout other than the row-major one, where the shape has any.
Layout draw_layout(Stream& stream, const Shape& shape);

}  // namespace opconform
