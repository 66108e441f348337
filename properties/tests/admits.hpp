// What the tests of single bounds share.
#pragma once

#include <gtest/gtest.h>

#include "properties/tests/support.hpp"

namespace opconform::testing {

inline void expect_admitted(const Verdict& verdict, const std::string& what = "") {
  EXPECT_FALSE(verdict.failed()) << what << ::testing::PrintToString(verdict.lines);
}

inline Tensor single(double value, DType dtype = DType::kFloat32) {
  return Tensor::of_reals(dtype, {}, {value});
}

inline bool admits(const Call& call, const Tensor& output, const std::string& members = "") {
  return !judge_outputs(call, {output}, "{" + members + "}").failed();
}

}  // namespace opconform::testing
