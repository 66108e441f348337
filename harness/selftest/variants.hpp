// The variants that lib/opconform/variants.so holds, learnt through the backend interface.
#pragma once

#include <string>
#include <vector>

#include "harness/worker/worker.hpp"

namespace opconform::selftest {

struct Variant {
  std::string name;
  std::string set;
  bool faulty = false;
  std::string description;
  // What it changes. In every other call it is the plain implementation.
  std::vector<std::string> ops;
  std::vector<DType> dtypes;
  std::string set_alias;  // another name that selects it
};

std::vector<Variant> list_variants();
// Keeps one fault in `one_in`, rounded up, of those that each set has in each op, and every correct
// variant. It also keeps a fault of each breakage and each trigger. The order stays.
std::vector<Variant> sample_of(std::vector<Variant> variants, int one_in, uint64_t seed);
// The breakage and the triggers of "op.breakage@trigger+trigger". None for another name.
std::vector<std::string> parts_of(const std::string& name);
BackendSpec backend_of(const std::string& variant);

}  // namespace opconform::selftest
