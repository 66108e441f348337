// Finds a backend's contract by experiment. Nothing here is shown its declaration.
#pragma once

#include <string>
#include <vector>

#include "properties/search/backend.hpp"
#include "properties/table/op.hpp"

namespace opconform::probe {

// What one experiment showed about one contract key, for one op and type.
struct Finding {
  std::string op;
  DType dtype;
  std::string key;
  std::string value;  // the strictest that admits what was seen; empty if not observable
  std::string evidence;
  std::string measure = {};  // a figure finer than the value, such as "24 bits"

  bool departs_from_ieee() const { return !value.empty() && value != Contract{}.get(key); }
};

struct Result {
  std::vector<Finding> findings;
  // The strictest that fits. It says nothing of `strided` and `validates`.
  Declaration contract;
  // Checks that fail under it, and that no weaker contract was found to mend.
  std::vector<std::string> unexplained;
};

// Each setting gives an op and a type that the backend has, and the effort at which the gate
// confirms the contract. Its own contract is not read.
Result probe_backend(Backend& backend, const std::vector<Setting>& settings);

// The fewest rules that admit each finding. A key that an op did not show follows the ops that did.
Declaration contract_from(const std::vector<Finding>& findings);

}  // namespace opconform::probe
