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
BackendSpec backend_of(const std::string& variant);

}  // namespace opconform::selftest
