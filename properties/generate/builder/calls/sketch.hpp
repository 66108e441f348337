// The structure of a call: its attributes, shapes and layouts, without any values.
#pragma once

#include <map>
#include <set>

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

struct Sketch {
  // Its tensors are empty stand-ins, except those that hold extents.
  Call call;
  std::map<std::string, Shape> shapes;
  std::map<std::string, Layout> layouts;
  // The choices that this call could not honour.
  std::set<std::string> unmet;
};

// No entry of a tensor of factors passes `largest_factor`.
Sketch draw_sketch(Draw& draw, const Signature& signature, const Chosen& chosen, const Size& size,
                   int64_t largest_factor);

}  // namespace opconform::builder
