// Two other ways to test these ops, which the self-test scores beside the gate.
#pragma once

#include <functional>
#include <vector>

#include "properties/table/case.hpp"
#include "reference/contract.hpp"

namespace opconform {

struct UpstreamTest {
  Call call;
  // `trusted` holds a correct backend's results for the same call.
  std::function<bool(const std::vector<Tensor>& outputs, const std::vector<Tensor>& trusted)>
      accepts;
};

// The shapes, value ranges and tolerances of the tests that PopTorch, PopART and torch_spline_conv
// have for these ops.
std::vector<UpstreamTest> upstream_tests();

// |actual - expected| <= absolute + relative * |expected|
struct Tolerance {
  double absolute;
  double relative;
};

// The defaults of torch.testing.assert_close.
Tolerance default_tolerance(DType dtype);

// The same shapes and types, but that either index type is right.
bool have_same_form(const std::vector<Tensor>& outputs, const std::vector<Tensor>& trusted);
// That, with equal integers and close reals. NaN equals NaN.
bool are_close(const std::vector<Tensor>& outputs, const std::vector<Tensor>& trusted,
               const std::function<Tolerance(DType)>& tolerance = default_tolerance);

// Whether the two backends both refuse the call, or give close results. Where an op has no single
// right answer, only the results' form is compared.
bool passes_assert_close(const Call& call, const Reply& reply, const Reply& trusted);

}  // namespace opconform
