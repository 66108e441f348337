// The conditions under which a kernel takes another path, and so the places where faults hide.
#pragma once

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

// The form of a witness, for any spline op or reduction.
struct Outline {
  Shape leading;        // a reduction's axes before its rows
  int64_t rows = 3;     // a spline op's nodes, and its channels each way
  int64_t length = 7;   // of a reduction's rows; a spline op's edges
  int64_t splines = 2;  // to an edge, or the dimensions of the kernel
  enum class Layout { kDense, kSliced, kChannelsLast } layout = Layout::kDense;
  int calls = 1;
};

struct Trigger {
  std::string name;
  std::string description;
  const char* ops;  // whose calls can meet it
  // `is_repeat` says that the op's last call had the same shapes.
  bool (*holds)(const Request& call, bool is_repeat);
  // Makes a witness meet it, and keeps the triggers before it in the table met.
  void (*impose)(Outline&);
  bool is_layout = false;
};

const std::vector<Trigger>& all_triggers();

Request call_of(Name op, const Outline& outline);

}  // namespace opconform::impl::variants
