#include "properties/families.hpp"

namespace opconform {
Family cluster_family() { return {}; }
}  // namespace opconform
