// Refusals that name the argument, and what was wrong with it.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "impl/support/backend.hpp"

namespace opconform::impl {

// Such as "[2, 3]".
std::string shape_text(const Shape& shape);

struct Phrase {
  Phrase(const char* words);
  Phrase(std::string words);
  Phrase(int64_t number);
  Phrase(const Shape& shape);
  std::string text;
};

// Throws a Refusal whose message is the phrases, joined.
[[noreturn]] void refuse(std::initializer_list<Phrase> phrases);

// The argument called `name`, which must have this rank and a floating-point type.
View real_tensor(const Call& call, const char* name, int64_t rank);
// Likewise, but int32 or int64.
View index_tensor(const Call& call, const char* name, int64_t rank);

void require_shape(const char* name, const View& tensor, const Shape& shape);
void require_type(const char* name, const View& tensor, Type type);

// The types that an op takes. A number is real or integer, and bits are integer or bool.
enum class Domain { kReal, kInteger, kNumber, kBits, kAll };

View tensor_in(const Call& call, const char* name, Domain domain);
// A tensor that must have the type of the call's first.
View tensor_like(const Call& call, const char* name, const View& first);
// Likewise, but it may be none, and must have this shape.
std::optional<View> optional_like(const Call& call, const char* name, const View& first,
                                  const Shape& shape);
void require_rank(const char* name, const View& tensor, int64_t least, int64_t most);
void require_least_rank(const char* name, const View& tensor, int64_t least);
int64_t integer_between(const Call& call, const char* name, int64_t least, int64_t most);
// A list of `size` entries, each from `least` to 2^31.
Shape list_of(const Call& call, const char* name, int64_t size, int64_t least);

// An integer type must hold each value once it is truncated. Other types take any.
void require_held(const char* name, std::span<const double> values, Type type);

// The axis that a dim names. A 0-d tensor answers to the dims of a 1-d one.
int64_t axis_of(int64_t dim, int64_t rank);
// Likewise, and none may be named twice.
Shape axes_of(const Shape& dims, int64_t rank);

// A shape without one axis or, with `keepdim`, with an extent of 1 there.
Shape reduced_shape(Shape shape, int64_t axis, bool keepdim);

Shape broadcast_shape(const Shape& a, const Shape& b);
// The same elements, with a stride of 0 along each axis that is added or stretched.
View broadcast_to(const char* name, const View& tensor, const Shape& shape);

}  // namespace opconform::impl
