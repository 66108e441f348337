// A breakage of one primitive, crossed with every trigger (docs/method/selftest.md).
#pragma once

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

struct Breakage {
  // What it needs to show, beside the trigger. That is a condition already, so a breakage which
  // needs anything is crossed with one trigger at a time.
  enum class Needs { kNothing, kValues, kView };

  std::string name;
  std::string ops;  // those that use the primitive
  std::string description;
  // Runs a call wrongly.
  Results (*run)(Request& call, const Variant::Plain& plain);
  Needs needs = Needs::kNothing;
  // Gives a witness the values on which it shows.
  void (*expose)(Request& call) = nullptr;
};

// Adds the float32 faults NAME and NAME@TRIGGER on each of its ops. It adds NAME@TRIGGER+TRIGGER on
// one op for each pair, taking the ops in turn.
void cross(Set& set, const Breakage& breakage);

}  // namespace opconform::impl::variants
