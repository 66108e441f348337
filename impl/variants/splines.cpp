#include "impl/variants/splines.hpp"

namespace opconform::impl::variants {

Request at_pseudo(Name op, double pseudo, const SplineSizes& sizes) {
  return filled(spline(op, sizes), "pseudo", {pseudo});
}

std::function<void(Model&)> edit_cell(void (*edit)(Cell&, double scale)) {
  return [edit](Model& model) {
    model.cell = [edit, plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
      Cell cell = plain(pseudo, scale, in);
      edit(cell, scale);
      return cell;
    };
  };
}

}  // namespace opconform::impl::variants
