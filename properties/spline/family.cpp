#include "properties/families.hpp"

namespace opconform {
Family spline_family() { return {}; }
}  // namespace opconform
