// Which checks a run holds.
#pragma once

#include <string>
#include <vector>

#include "golden/format/case_file.hpp"
#include "properties/generate/check.hpp"
#include "properties/search/backend.hpp"

namespace opconform {

namespace model {
struct Model;
}

struct Selection {
  std::vector<std::string> ops;     // globs; empty for all
  std::vector<std::string> checks;  // globs of whole names; empty for all
  std::vector<DType> dtypes;        // empty for the backend's own
  Effort effort = Effort::kStandard;
  // Without `ops`, an op that this profile excuses is left out unless the backend has it.
  const Profile* profile = nullptr;
  int opset = 1;
  // Whether an op without data runs even if `dtypes` lacks the index type.
  bool keeps_ops_without_data = false;
  bool large = false;
  // Without `ops`, the built-in ops that the backend lacks are left out.
  bool only_own_ops = false;
  const model::Model* model = nullptr;  // whose checks take the place of all others
};

// Whether the list is empty or one of its globs matches.
bool selects(const std::vector<std::string>& globs, const std::string& name);
// The same for an op. Wildcards reach only the ops of the set; a full name reaches any.
bool selects_op(const std::vector<std::string>& globs, const Op& op, int opset);
// Throws UserError, listing the ops, unless the glob matches one.
void require_op_glob(const std::string& glob);

// The goldens and the generated checks, by op and type. Those of an op or a type that the backend
// lacks are included. Throws UserError if a glob matches nothing.
std::vector<Check> plan_checks(const BackendInfo& backend, const Declaration& declaration,
                               const Selection& selection, const std::vector<CaseFile>& goldens);

// Whether the op has data of a type that the backend does not declare.
bool lacks_type(const Setting& setting);
// Empty if the backend has the setting's op and type.
std::string why_unsupported(const BackendInfo& backend, const Setting& setting);

// Part `index` of `count`, counted from 1.
struct Shard {
  int index = 1;
  int count = 1;
};

// The positions in `plan` that the shard runs, in order. They depend on the plan alone.
std::vector<int> shard_positions(const std::vector<Check>& plan, const BackendInfo& backend,
                                 Shard shard);

// The goldens that ship with the binary, read once. Throws std::runtime_error if any is lost.
const std::vector<CaseFile>& installed_goldens();

}  // namespace opconform
