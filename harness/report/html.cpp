#include "harness/report/files.hpp"

namespace opconform {
std::string to_html(const Report&) { throw std::logic_error("no HTML report yet"); }
}  // namespace opconform
