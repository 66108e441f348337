#include "properties/onnx/protos.hpp"

#include <algorithm>

#include "reference/errors.hpp"

namespace opconform {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

// A typed field holds narrow elements in the low bytes of wider ones.
std::string packed(const auto& field, DType dtype) {
  std::string bytes;
  for (const auto& element : field) {
    bytes.append(reinterpret_cast<const char*>(&element), size_of(dtype));
  }
  return bytes;
}

}  // namespace

int code_of(DType dtype) { return row_of(dtype).onnx_code; }

DType dtype_of(int64_t code) {
  const auto* found = std::ranges::find(kTypeTable, code, &TypeRow::onnx_code);
  if (found == kTypeTable.end()) {
    throw UserError(fmt::format("ONNX type {} is not supported", code));
  }
  return found->dtype;
}

void write_value(const std::string& name, const Tensor& tensor, TensorProto& proto) {
  proto.set_name(name);
  proto.set_data_type(code_of(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  proto.mutable_raw_data()->resize(tensor.bytes().size());
  std::ranges::copy(tensor.bytes(), reinterpret_cast<std::byte*>(proto.mutable_raw_data()->data()));
}

void write_value(const std::string& name, const Form& form, onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  auto& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(code_of(form.dtype));
  auto& shape = *type.mutable_shape();
  for (const int64_t extent : form.shape) shape.add_dim()->set_dim_value(extent);
}

void write_value(const std::string& name, const Value& value, AttributeProto& proto) {
  proto.set_name(name);
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    proto.set_type(AttributeProto::TENSOR);
    write_value(name, *tensor, *proto.mutable_t());
  } else if (const auto* list = std::get_if<IntList>(&value)) {
    proto.set_type(AttributeProto::INTS);
    proto.mutable_ints()->Add(list->begin(), list->end());
  } else if (const auto* real = std::get_if<double>(&value)) {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(static_cast<float>(*real));
  } else if (const auto* word = std::get_if<std::string>(&value)) {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(*word);
  } else {
    proto.set_type(AttributeProto::INT);
    const auto* flag = std::get_if<bool>(&value);
    proto.set_i(flag != nullptr ? int64_t{*flag} : std::get<int64_t>(value));
  }
}

Tensor tensor_of(const TensorProto& proto) {
  const DType dtype = dtype_of(proto.data_type());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const std::string bytes = proto.has_raw_data()       ? proto.raw_data()
                            : dtype == DType::kFloat32 ? packed(proto.float_data(), dtype)
                            : dtype == DType::kFloat64 ? packed(proto.double_data(), dtype)
                            : dtype == DType::kInt64   ? packed(proto.int64_data(), dtype)
                                                       : packed(proto.int32_data(), dtype);
  require_valid(std::ssize(bytes) == element_count(shape) * size_of(dtype),
                "the data of initializer '{}' does not fit its shape", proto.name());
  Tensor tensor(dtype, shape);
  std::ranges::copy(std::as_bytes(std::span(bytes)), tensor.bytes().begin());
  return tensor;
}

Tensor bytes_of(const std::string& serialized) {
  Tensor bytes(DType::kUInt8, {std::ssize(serialized)});
  std::ranges::copy(std::as_bytes(std::span(serialized)), bytes.bytes().begin());
  return bytes;
}

}  // namespace opconform
