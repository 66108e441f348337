#include "impl/onnx/ops.hpp"

namespace opconform::impl {
void add_onnx_ops(Backend&, OnnxDialect) {}
}  // namespace opconform::impl
