#include <algorithm>
#include <cmath>

#include "properties/baselines/baselines.hpp"
#include "properties/table/op.hpp"

namespace opconform {
namespace {

bool is_close(double actual, double expected, Tolerance tolerance) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  return std::isfinite(expected) &&
         std::abs(actual - expected) <=
             tolerance.absolute + tolerance.relative * std::abs(expected);
}

}  // namespace

Tolerance default_tolerance(DType dtype) {
  if (dtype == DType::kFloat16) return {1e-5, 1e-3};
  if (dtype == DType::kBFloat16) return {1e-5, 1.6e-2};
  return dtype == DType::kFloat32 ? Tolerance{1e-5, 1.3e-6} : Tolerance{1e-7, 1e-7};
}

bool have_same_form(const std::vector<Tensor>& outputs, const std::vector<Tensor>& trusted) {
  return std::ranges::equal(outputs, trusted, [](const Tensor& a, const Tensor& b) {
    return a.shape() == b.shape() &&
           (a.dtype() == b.dtype() || (is_index_type(a.dtype()) && is_index_type(b.dtype())));
  });
}

bool are_close(const std::vector<Tensor>& outputs, const std::vector<Tensor>& trusted,
               const std::function<Tolerance(DType)>& tolerance) {
  const auto agree = [&](const Tensor& actual, const Tensor& expected) {
    if (!is_real(actual.dtype()))
      return actual.integers() == expected.as(actual.dtype()).integers();
    const Tolerance allowed = tolerance(actual.dtype());
    return std::ranges::equal(actual.reals(), expected.reals(),
                              [&](double a, double b) { return is_close(a, b, allowed); });
  };
  return have_same_form(outputs, trusted) && std::ranges::equal(outputs, trusted, agree);
}

bool passes_assert_close(const Call& call, const Reply& reply, const Reply& trusted) {
  if (reply.status != trusted.status) return false;
  return op_named(call.op).evaluate ? are_close(reply.outputs, trusted.outputs)
                                    : have_same_form(reply.outputs, trusted.outputs);
}

}  // namespace opconform
