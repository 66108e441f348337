// Between a model as plain data and a call of onnx_run, which holds it serialized.
#pragma once

#include "reference/onnx/model.hpp"

namespace opconform {

constexpr int64_t kMaxOnnxNodes = 256;
constexpr int64_t kMaxOnnxRuns = 64;

struct OnnxRun {
  OnnxModel model;
  uint64_t seed = 0;
  int64_t runs = 1;
};

// `forms` gives the outputs' declared types and shapes.
Call call_of(const OnnxRun& run, const Forms& forms);
inline Call call_of(const OnnxRun& run) { return call_of(run, forms_of(run.model)); }

// Throws InvalidInput for a broken model, and UserError for one that may be good ONNX but holds
// more than OnnxModel does.
OnnxRun onnx_run_of(const Call& call);

// As TensorProto.DataType names it, such as DOUBLE.
std::string onnx_name_of(DType dtype);

}  // namespace opconform
