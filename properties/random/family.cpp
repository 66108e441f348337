#include "properties/families.hpp"

namespace opconform {
Family random_family() { return {}; }
}  // namespace opconform
