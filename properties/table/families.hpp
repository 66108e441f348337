#pragma once

#include "properties/table/op.hpp"

namespace opconform {

struct Family {
  std::vector<Op> ops;
  std::vector<Law> laws;
};

Family spline_family();
Family reduction_family();
Family random_family();
Family onnx_family();
Family cluster_family();
// All of op set 2.
Family tensor_family();
Family graph_family();

}  // namespace opconform
