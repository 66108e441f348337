// Each check of a gate as a test of your own GoogleTest program (docs/guide/kernel.md). This
// part is a header, so that it is compiled against your GoogleTest.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include "opconform/checks.hpp"

namespace opconform {
namespace detail {

class GateTest : public ::testing::Test {
 public:
  static void add(const std::string& suite, const std::string& name,
                  const std::function<CheckOutcome()>& run) {
    ::testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                            [run] { return new GateTest(run); });
  }

 private:
  explicit GateTest(std::function<CheckOutcome()> run) : run_(std::move(run)) {}

  void TestBody() override {
    const CheckOutcome outcome = run_();
    if (outcome.result == CheckOutcome::Result::kSkipped) GTEST_SKIP() << outcome.message;
    if (outcome.result == CheckOutcome::Result::kFailed) GTEST_FAIL() << outcome.message;
  }

  std::function<CheckOutcome()> run_;
};

}  // namespace detail

// Registers <suite>.<op>/<dtype>/<kind> for each check. Call it before RUN_ALL_TESTS. If the checks
// cannot be listed, it registers one failing test, <suite>.loads, which says why.
inline void register_gate_tests(const std::string& suite, const GateCommand& gate) {
  try {
    for (const std::string& check : list_gate_checks(gate)) {
      detail::GateTest::add(suite, check, [gate, check] { return run_gate_check(gate, check); });
    }
  } catch (const std::runtime_error& error) {
    const CheckOutcome failure{CheckOutcome::Result::kFailed, error.what()};
    detail::GateTest::add(suite, "loads", [failure] { return failure; });
  }
}

}  // namespace opconform
