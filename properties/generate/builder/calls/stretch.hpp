// The shapes of tensors that broadcast against each other.
#pragma once

#include "properties/generate/builder/choices/shaping.hpp"

namespace opconform::builder {

// So many shapes that broadcast to `whole`. One keeps every axis, unless another tensor does or
// they are to stretch each other.
std::vector<Shape> stretched_shapes(Stream& stream, Stretch stretch, const Shape& whole,
                                    int64_t count, bool has_whole);
// Of a tensor whose axes have letters.
Shape in_form(Stream& stream, Form form, Shape whole);

}  // namespace opconform::builder
