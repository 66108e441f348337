// Between our types and tensors and ONNX's. Protobuf's headers are heavy, so no header includes
// this.
#pragma once

#include <onnx/onnx_pb.h>

#include "reference/onnx/model.hpp"

namespace opconform {

int code_of(DType dtype);
// Throws UserError for a type that no op has.
DType dtype_of(int64_t code);

void write_value(const std::string& name, const Tensor& tensor, onnx::TensorProto& proto);
void write_value(const std::string& name, const Form& form, onnx::ValueInfoProto& proto);
void write_value(const std::string& name, const Value& value, onnx::AttributeProto& proto);
// Throws InvalidInput if the data does not fit the shape.
Tensor tensor_of(const onnx::TensorProto& proto);

// A serialized model as a call holds it.
Tensor bytes_of(const std::string& serialized);

}  // namespace opconform
