#include "reference/spline/basis.hpp"

namespace opconform::spline {

Grid::Grid(const Call& call)
    : degree(static_cast<int>(call.get<int64_t>("degree"))),
      sizes(call.tensor("kernel_size").integers()) {
  int64_t stride = 1;
  for (int64_t d = 0; d < dimensions(); ++d) {
    cells.push_back(sizes[d] - degree * call.tensor("is_open_spline").integer(d));
    strides.push_back(stride);
    stride *= sizes[d];
  }
}

int64_t Grid::slots() const { return element_count(Shape(sizes.size(), degree + 1)); }

}  // namespace opconform::spline
