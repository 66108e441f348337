// For a backend that compiles for each shape: one set of shapes for an op's checks in a type, which
// covers the pairs of the choices that a compiler sees. Values vary within each shape. The set does
// not depend on the seed, so a cache of compiled programs serves every run.
#pragma once

#include "properties/generate/builder/builder.hpp"
#include "properties/generate/builder/calls/sketch.hpp"

namespace opconform::builder {

bool shares_shapes(const Setting& setting);
// Whether the choice decides values alone.
bool is_of_values(const Signature& signature, std::string_view choice);

struct SharedPlan {
  struct Use {
    int shape;
    Row row;  // the shape's, with other values
  };
  Table table;
  std::vector<Row> shapes;
  // The cases of a crossed check: each shape once, and again for the pairs that hold values.
  std::vector<Use> uses;
};

// It is made once. An op must come with the same habits each time.
const SharedPlan& shared_plan(const Setting& setting, const Habits& habits, Views views);

// Its values come from the draw.
Case shared_case(Draw& draw, const Habits& habits, const SharedPlan& plan,
                 const SharedPlan::Use& use);

struct SharedSketch {
  Sketch sketch;
  Extents extents;
};
// The dense shapes, for narrow checks to fill with their own values.
const std::vector<SharedSketch>& shared_sketches(const Setting& setting, const Habits& habits);

}  // namespace opconform::builder
