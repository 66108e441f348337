// What the variants of this folder share.
#pragma once

namespace opconform::impl::variants {

constexpr const char* kBasisOps = "spline_basis spline_basis_backward";
constexpr const char* kValueOps = "spline_basis spline_conv";

}  // namespace opconform::impl::variants
