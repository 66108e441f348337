#include "harness/package/init.hpp"

namespace opconform {
void init_backend(const std::string&, const std::filesystem::path&) {}
}  // namespace opconform
