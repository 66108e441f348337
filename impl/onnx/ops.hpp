// onnx_run, shared by cpu and ipu-model.
#pragma once

#include "impl/support/backend.hpp"

namespace opconform::impl {

enum class OnnxDialect { kStandard, kPopart };

// A model's nodes run on `backend`'s own random_uniform and reduce_* kernels.
void add_onnx_ops(Backend& backend, OnnxDialect dialect);

}  // namespace opconform::impl
