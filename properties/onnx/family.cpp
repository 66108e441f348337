#include "properties/families.hpp"

namespace opconform {
Family onnx_family() { return {}; }
}  // namespace opconform
