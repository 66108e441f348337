#include "impl/cpu/common/checks.hpp"

#include <algorithm>
#include <cmath>

namespace opconform::impl {
namespace {

View tensor_of_rank(const Call& call, const char* name, int64_t rank) {
  View tensor = call.tensor(name);
  if (tensor.rank() != rank) {
    throw Refusal(std::string(name) + " must have rank " + std::to_string(rank) +
                  ", but has shape " + shape_text(tensor.shape));
  }
  return tensor;
}

[[noreturn]] void refuse_type(const char* name, const View& tensor, const char* wanted) {
  throw Refusal(std::string(name) + " must be " + wanted + ", but is " + name_of(tensor.type));
}

}  // namespace

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return '[' + text + ']';
}

Phrase::Phrase(const char* words) : text(words) {}
Phrase::Phrase(std::string words) : text(std::move(words)) {}
Phrase::Phrase(int64_t number) : text(std::to_string(number)) {}
Phrase::Phrase(const Shape& shape) : text(shape_text(shape)) {}

void refuse(std::initializer_list<Phrase> phrases) {
  std::string message;
  for (const Phrase& phrase : phrases) message += phrase.text;
  throw Refusal(message);
}

View real_tensor(const Call& call, const char* name, int64_t rank) {
  View tensor = tensor_of_rank(call, name, rank);
  if (!is_real(tensor.type)) refuse_type(name, tensor, "floating-point");
  return tensor;
}

View index_tensor(const Call& call, const char* name, int64_t rank) {
  View tensor = tensor_of_rank(call, name, rank);
  if (tensor.type != Type::kInt32 && tensor.type != Type::kInt64) {
    refuse_type(name, tensor, "int32 or int64");
  }
  return tensor;
}

void require_shape(const char* name, const View& tensor, const Shape& shape) {
  if (tensor.shape != shape) {
    throw Refusal(std::string(name) + " must have shape " + shape_text(shape) + ", but has " +
                  shape_text(tensor.shape));
  }
}

void require_type(const char* name, const View& tensor, Type type) {
  if (tensor.type != type) refuse_type(name, tensor, name_of(type));
}

View tensor_in(const Call& call, const char* name, Domain domain) {
  View tensor = call.tensor(name);
  const bool real = is_real(tensor.type);
  const bool integer = is_integer(tensor.type);
  const bool flags = tensor.type == Type::kBool;
  const std::pair<bool, const char*> domains[] = {
      {real, "floating-point"},
      {integer, "an integer"},
      {real || integer, "floating-point or an integer"},
      {integer || flags, "an integer or bool"},
      {real || integer || flags, "floating-point of 16 bits or more, an integer or bool"}};
  const auto& [fits, wanted] = domains[static_cast<int>(domain)];
  if (!fits) refuse_type(name, tensor, wanted);
  return tensor;
}

View tensor_like(const Call& call, const char* name, const View& first) {
  View tensor = call.tensor(name);
  require_type(name, tensor, first.type);
  return tensor;
}

std::optional<View> optional_like(const Call& call, const char* name, const View& first,
                                  const Shape& shape) {
  if (!call.has(name)) return std::nullopt;
  View tensor = tensor_like(call, name, first);
  require_shape(name, tensor, shape);
  return tensor;
}

void require_rank(const char* name, const View& tensor, int64_t least, int64_t most) {
  if (tensor.rank() >= least && tensor.rank() <= most) return;
  refuse({name, " must have rank ", least, least == most ? "" : " to " + std::to_string(most),
          ", but has shape ", tensor.shape});
}

void require_least_rank(const char* name, const View& tensor, int64_t least) {
  if (tensor.rank() >= least) return;
  refuse({name, " must have rank ", least, " or more, but has shape ", tensor.shape});
}

int64_t integer_between(const Call& call, const char* name, int64_t least, int64_t most) {
  const int64_t value = call.integer(name);
  if (value < least) refuse({name, " must be at least ", least, ", but is ", value});
  if (value > most) refuse({name, " must be at most ", most, ", but is ", value});
  return value;
}

Shape list_of(const Call& call, const char* name, int64_t size, int64_t least) {
  Shape list = call.list(name);
  if (std::ssize(list) != size) refuse({name, " must have length ", size, ", but is ", list});
  for (const int64_t entry : list) {
    if (entry < least || entry > int64_t{1} << 31) {
      refuse({"each entry of ", name, " must be from ", least, " to 2^31, but it is ", list});
    }
  }
  return list;
}

void require_held(const char* name, std::span<const double> values, Type type) {
  if (!is_integer(type)) return;
  const double span = std::ldexp(1.0, static_cast<int>(8 * size_of(type)));
  const double lowest = type == Type::kUInt8 ? 0 : -span / 2;
  for (const double value : values) {
    if (std::trunc(value) >= lowest && value < lowest + span) continue;
    refuse({name, " holds a number that ", name_of(type), " cannot"});
  }
}

int64_t axis_of(int64_t dim, int64_t rank) {
  const int64_t axes = std::max<int64_t>(rank, 1);
  if (dim < -axes || dim >= axes) refuse({"dim ", dim, " is out of range for rank ", rank});
  return dim < 0 ? dim + axes : dim;
}

Shape axes_of(const Shape& dims, int64_t rank) {
  Shape axes;
  for (const int64_t dim : dims) {
    const int64_t axis = axis_of(dim, rank);
    if (std::ranges::count(axes, axis) > 0) refuse({"dims ", dims, " name an axis twice"});
    axes.push_back(axis);
  }
  return axes;
}

Shape reduced_shape(Shape shape, int64_t axis, bool keepdim) {
  if (shape.empty()) return shape;
  shape[axis] = 1;
  if (!keepdim) shape.erase(shape.begin() + axis);
  return shape;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape shape = a.size() < b.size() ? b : a;
  int64_t* extent = shape.data() + (shape.size() - shorter.size());
  for (const int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) refuse({"shapes ", a, " and ", b, " do not broadcast"});
    ++extent;
  }
  return shape;
}

View broadcast_to(const char* name, const View& tensor, const Shape& shape) {
  View result{tensor.data, tensor.type, shape, Shape(shape.size())};
  const int64_t added = result.rank() - tensor.rank();
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    if (added < 0 || (tensor.shape[axis] != 1 && tensor.shape[axis] != shape[added + axis])) {
      refuse({name, " has shape ", tensor.shape, ", which does not broadcast to ", shape});
    }
    if (tensor.shape[axis] != 1) result.strides[added + axis] = tensor.strides[axis];
  }
  return result;
}

}  // namespace opconform::impl
