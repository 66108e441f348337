// What the tests of every op family share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "properties/search/search.hpp"
#include "reference/errors.hpp"

namespace opconform::testing {

using Kernel = std::function<std::vector<Tensor>(const Call&)>;

// A backend in this process. InvalidInput from the kernel is a refusal.
class FunctionBackend : public Backend {
 public:
  explicit FunctionBackend(Kernel kernel) : kernel_(std::move(kernel)) {}

  Reply call(const Call& call) override {
    try {
      return {Reply::Status::kAnswered, kernel_(call)};
    } catch (const InvalidInput& error) {
      return {Reply::Status::kRefused, {}, error.what()};
    }
  }
  void reset() override {}

 private:
  Kernel kernel_;
};

// The reference as a backend that validates.
inline std::vector<Tensor> reference_kernel(const Call& call) {
  const Op& op = op_named(call.op);
  op.validate(call, {});
  return op.evaluate(call, {});
}

inline Verdict judge_outputs(const Call& call, std::vector<Tensor> outputs,
                             std::string_view contract = "{}", Oracle oracle = Oracle::kAuto) {
  return judge({{call}}, {{Reply::Status::kAnswered, std::move(outputs)}},
               Declaration::parse(contract), oracle);
}

inline Check check_named(const std::string& op, DType dtype, const std::string& kind,
                         std::string_view contract = "{}", Effort effort = Effort::kQuick) {
  const Contract resolved = Declaration::parse(contract).contract_for(op);
  for (const Check& check : checks_for({&op_named(op), dtype, resolved, all_dtypes(), effort})) {
    if (check.kind.name == kind) return check;
  }
  throw std::logic_error("no check " + kind + " for " + op);
}

}  // namespace opconform::testing
