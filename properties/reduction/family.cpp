#include "properties/families.hpp"

namespace opconform {
Family reduction_family() { return {}; }
}  // namespace opconform
