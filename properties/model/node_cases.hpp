// Cases of one node of a model, at its real size and with the case builder's values.
#pragma once

#include "properties/generate/draw.hpp"
#include "properties/model/import/values.hpp"

namespace opconform::model {

// The type that the node's check is named for.
DType dtype_of(const graph::Node& node, const Forms& forms);

// The costlier the node, the fewer sorts of value it gets.
int case_count(const graph::Node& node, const Forms& forms, const Setting& setting);

// `turn` counts the node's cases.
Call draw_node_call(Draw& draw, const graph::Node& node, const Values& values, int turn);

}  // namespace opconform::model
