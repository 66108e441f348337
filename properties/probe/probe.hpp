// Finds a backend's contract by experiment. Nothing here is shown what it declares of its
// arithmetic.
#pragma once

#include <string>
#include <vector>

#include "properties/search/backend.hpp"
#include "properties/table/op.hpp"

namespace opconform::probe {

// What one experiment or check showed about one contract key, for one op and type.
struct Finding {
  std::string op;
  DType dtype;
  std::string key;
  std::string value;  // the strictest that admits what was seen; empty if not observable
  std::string evidence;
  std::string measure = {};  // a figure finer than the value, such as "24 bits"
  bool is_needed = true;     // false if the contract's other keys account for what was seen

  bool departs_from_ieee() const { return !value.empty() && value != Contract{}.get(key); }
};

struct Result {
  std::vector<Finding> findings;
  Declaration contract;  // the strictest that fits
  // Checks that fail under it, and that no weaker contract was found to mend.
  std::vector<std::string> unexplained;
};

struct Options {
  Declaration asked;   // rules that ask for more, such as `strided`, which no experiment could find
  int max_shapes = 0;  // of one check or experiment; 0 for no cap
};

// Each setting gives an op and a type that the backend has, and the effort at which the gate
// confirms the contract. Its own contract is not read. The workers are copies of one backend, and
// their number changes no result.
Result probe_backend(const std::vector<Backend*>& workers, const std::vector<Setting>& settings,
                     const Options& options = {});

// The fewest rules that admit each finding. A key that an op did not show follows the ops that did.
Declaration contract_from(const std::vector<Finding>& findings);
// Adds the rules that give each of these types its value of the key, in the ops of the glob.
void add_rules(Declaration& contract, const std::string& ops, const std::string& key,
               const std::vector<Finding>& findings);
// Whether a contract should set the key for each type apart.
bool differs_by_type(std::string_view key);

// Runs the gate on the settings of one op, for whatever no experiment reached. The result holds
// the further findings, and the rules to put after those of `contract`.
Result confirm(Backend& backend, const std::vector<Setting>& settings, const Declaration& contract,
               const std::vector<Finding>& experiments, int max_shapes);

// What a function's sweep shows of its error, and then each budget that it needs. None for an op
// that is no function.
std::vector<Finding> measure_budget(Backend& backend, const Setting& setting,
                                    const Declaration& contract);

Setting under(Setting setting, const Declaration& declaration);

}  // namespace opconform::probe
