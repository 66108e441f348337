#include "harness/probe/probe.hpp"

namespace opconform {
int run_probe(const BackendSpec&, const Selection&, const std::string&) { return 3; }
}  // namespace opconform
