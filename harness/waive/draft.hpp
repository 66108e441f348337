// The waivers that `opconform waive` is about to add, as they grow from one run to the next.
#pragma once

#include <string>
#include <vector>

#include "harness/report/suggested_waiver.hpp"
#include "harness/request/gate_file.hpp"

namespace opconform {

class Draft {
 public:
  // Throws UserError if no waiver can be appended to the file.
  explicit Draft(const GateFile& gate);

  // Takes a run under waivers(). Adds what it lacked, and drops what it had no need of. Returns
  // whether anything changed.
  bool revise(const Report& report);
  // The file's own, and then the draft's. Throws UserError past a limit of gate files.
  std::vector<Waiver> waivers() const;
  const std::vector<SuggestedWaiver>& added() const { return added_; }

  // Copies the cases into the folder, and then appends the waivers to the file.
  void write(const std::string& cases);

 private:
  void drop_unneeded(const Report& report);
  void add(SuggestedWaiver waiver);
  std::string appended_to(std::string text) const;

  std::string path_;
  std::string text_;  // of the file
  std::string header_ = "[[waiver]]";
  int own_waivers_;  // the file's, by glob
  std::vector<SuggestedWaiver> added_;
};

}  // namespace opconform
