// One op and type of a backend, as an experiment sees them.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "properties/probe/probing.hpp"
#include "properties/search/backend.hpp"
#include "properties/table/op.hpp"

namespace opconform::probe {

// A Finding without its op, type and key.
struct Observation {
  std::string value;
  std::string evidence;
  std::string measure = {};
};

// An experiment could not go on. The key is then not observable, for this reason.
struct NoAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Bench {
  Backend& backend;
  // Its contract is what earlier experiments have found.
  Setting setting;
  int max_shapes;  // 0 for no cap

  const std::string& op() const { return setting.op->name; }
  DType dtype() const { return setting.dtype; }
  const Probing& probing() const;

  // Both throw NoAnswer. The second gives the first `count` elements of the first output.
  std::vector<Tensor> outputs_of(const Call& call) const;
  std::vector<double> values_of(const Call& call, int64_t count) const;
  // The first cases of the op's check of this kind; none if it has no such check.
  std::vector<Case> cases_of(std::string_view kind, int most) const;
};

}  // namespace opconform::probe
