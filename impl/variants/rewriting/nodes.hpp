// Short ways to make nodes. Each throws Refusal if its operands do not suit it.
#pragma once

#include "impl/variants/rewriting/value.hpp"

namespace opconform::impl::variants::rewriting {

using In = const Value&;

// The values repeat to fill the shape.
Value input(const Shape& shape, const std::vector<double>& values, Type type = kFloat32);
Value constant(const Shape& shape, const std::vector<double>& values, Type type = kFloat32);
Value scalar(double value, Type type = kFloat32);
// An input that holds 1, -2, 3, -4 and so on.
Value ramp(const Shape& shape, Type type = kFloat32);

Value unary(const std::string& op, In x);
Value binary(const std::string& op, In a, In b);
Value operator+(In a, In b);
Value operator-(In a, In b);
Value operator*(In a, In b);
Value operator/(In a, In b);
// No node if x has the type already.
Value cast(In x, Type type);
// softmax, log_softmax or cumsum.
Value along(const std::string& op, In x, int64_t dim);
// Keeps the axes.
Value reduce(const std::string& op, In x, const Shape& dims);

Value reshape(In x, const Shape& shape);
Value permute(In x, const Shape& dims);
// Swaps the last two axes.
Value transpose(In x);
Value slice(In x, int64_t dim, int64_t start, int64_t stop, int64_t step = 1);
Value pad(In x, const Shape& before, const Shape& after, double value = 0);

Value matmul(In a, In b);
Value linear(In x, In weight, In bias = {});
// These have one spatial axis, and a stride of 1.
Value conv(In x, In weight, In bias = {}, int64_t padding = 0);
Value conv_transpose(In x, In weight, int64_t groups);
Value pool(const std::string& op, In x, int64_t kernel);
Value batch_norm(In x, In mean, In variance, double eps = 0);

// With one scale, and an int8 zero point.
Value quantize(In x, double scale, double zero_point);
Value dequantize(In x, double scale, double zero_point);

}  // namespace opconform::impl::variants::rewriting
