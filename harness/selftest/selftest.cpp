#include "harness/selftest/selftest.hpp"

namespace opconform {
int run_selftest(const SelftestOptions&) { return 3; }
}  // namespace opconform
