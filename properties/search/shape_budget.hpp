// --max-shapes: a backend that compiles once for each shape is sent only so many.
#pragma once

#include <set>
#include <string>

#include "properties/table/case.hpp"

namespace opconform {

class ShapeBudget {
 public:
  // 0 for no cap.
  explicit ShapeBudget(int cap) : cap_(cap) {}

  // Whether the case's signatures fit beside those already spent, which then include them. A
  // signature is a call without its tensors' values and its seed.
  bool spend(const Case& test);

 private:
  size_t cap_;
  std::set<std::string> spent_;
};

}  // namespace opconform
