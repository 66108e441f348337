#include "impl/cpu/common/checks.hpp"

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

}  // namespace opconform::impl
