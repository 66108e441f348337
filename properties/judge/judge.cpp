#include "properties/judge/judge.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "properties/explain/describe.hpp"
#include "properties/large/judge.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

Verdict with_backend_text(Outcome outcome, std::string cause, std::string_view lead,
                          const Reply& reply) {
  Verdict verdict{outcome, std::move(cause)};
  std::istringstream text(fmt::format("{}{}\n{}", lead, reply.message, reply.log));
  for (std::string line; std::getline(text, line);) {
    if (!line.empty()) verdict.lines.push_back((verdict.lines.empty() ? "" : "| ") + line);
  }
  return verdict;
}

Verdict judge_invalid(const Op& op, const Call& call, const Reply& reply, const Contract& contract,
                      const std::string& reason) {
  const std::string required = op.required_refusal ? op.required_refusal(call, contract) : "";
  if (!contract.validates && required.empty()) {
    return {Outcome::kInconclusive,
            "invalid",
            {"the input is invalid, and the backend does not declare `validates`: " + reason}};
  }
  if (reply.status == Reply::Status::kAnswered) {
    return Verdict::failure("not refused", "answered, but should have refused: " + reason);
  }
  if (reply.status == Reply::Status::kRefused &&
      !glob_matches(fmt::format("*{}*", required), reply.message)) {
    return with_backend_text(Outcome::kFail, "refusal text",
                             fmt::format("the refusal lacks \"{}\": ", required), reply);
  }
  return {};
}

Verdict judge_call(const Call& call, const Reply& reply, const Contract& contract, Oracle oracle) {
  using enum Reply::Status;
  const Op& op = op_named(call.op);
  if (reply.status == kCrashed) return with_backend_text(Outcome::kCrash, "crash", "", reply);
  if (reply.status == kTimedOut) return with_backend_text(Outcome::kTimeout, "timeout", "", reply);
  if (reply.status == kMisbehaved)
    return with_backend_text(Outcome::kFail, "misbehaved", "", reply);
  if (const auto reason = why_invalid(call, contract)) {
    if (reply.status == kUnsupported || !breaks_a_rule(call, contract))
      return {Outcome::kInconclusive, "invalid", {*reason}};
    return judge_invalid(op, call, reply, contract, *reason);
  }
  if (reply.status == kUnsupported) {
    return with_backend_text(Outcome::kUnsupported, "unsupported", "", reply);
  }
  if (reply.status == kRefused) {
    return with_backend_text(Outcome::kFail, "refused", "refused valid input: ", reply);
  }
  if (oracle == Oracle::kAuto) {
    Verdict verdict = op.judge(call, reply.outputs, contract, Tier::kHardware);
    if (verdict.outcome != Outcome::kUndecided) return verdict;
  }
  return op.judge(call, reply.outputs, contract, Tier::kPrecise);
}

// Whether the later calls gave, bit for bit, a part of what the first did. They then pass if it
// does.
bool repeats_the_first(const Case& test, const std::vector<Reply>& replies,
                       const Declaration& declaration) {
  if (test.law.empty() || !law_named(test.law).repeats_first_call) return false;
  const auto is_answered = [](const Reply& reply) {
    return reply.status == Reply::Status::kAnswered;
  };
  std::ranges::for_each(test.calls, check_signature);
  return replies.size() == test.calls.size() && std::ranges::all_of(replies, is_answered) &&
         is_valid(test, declaration) &&
         law_named(test.law).judge(test, replies, declaration.contract_of(test.calls[0])).outcome ==
             Outcome::kPass;
}

bool same_element(const Tensor& a, const Tensor& b, int64_t flat) {
  if (!is_real(a.dtype())) return a.integer(flat) == b.integer(flat);
  return a.real(flat) == b.real(flat) || (std::isnan(a.real(flat)) && std::isnan(b.real(flat)));
}

}  // namespace

Verdict judge(const Case& test, const std::vector<Reply>& replies, const Declaration& declaration,
              Oracle oracle) {
  if (test.calls.empty()) throw UserError("the case has no calls");
  if (!test.calls[0].recipe.empty() && !replies.empty())
    return large::judge(test.calls[0], replies[0], declaration, oracle);
  Verdict verdict{Outcome::kInconclusive};
  bool law_applies = !test.law.empty();
  std::optional<Verdict> passed;  // the first call's
  for (size_t i = 0; i < test.calls.size(); ++i) {
    const Call& call = test.calls[i];
    if (passed && i < replies.size() && call == test.calls[0] &&
        replies[i].status == Reply::Status::kAnswered && replies[i].outputs == replies[0].outputs) {
      verdict.merge(*passed);
      continue;
    }
    check_signature(call);
    const Contract contract = declaration.contract_of(call);
    Verdict single = i < replies.size() ? judge_call(call, replies[i], contract, oracle)
                                        : Verdict::failure("missing", "no outputs were given");
    if (i == 0 && single.outcome == Outcome::kPass && test.calls.size() > 1 &&
        replies[0].status == Reply::Status::kAnswered) {
      passed = single;
      if (repeats_the_first(test, replies, declaration)) return single;
    }
    if (test.calls.size() > 1 && !single.lines.empty()) {
      single.lines[0].insert(0, fmt::format("call {}: ", i + 1));
    }
    if (i == 0) {
      verdict = std::move(single);
    } else {
      verdict.merge(single);
    }
    law_applies = law_applies && verdict.outcome <= Outcome::kPass &&
                  replies[i].status == Reply::Status::kAnswered && !why_invalid(call, contract);
  }
  if (law_applies) {
    verdict.merge(law_named(test.law).judge(test, replies, declaration.contract_of(test.calls[0])));
  }
  return verdict;
}

std::optional<std::string> why_invalid(const Call& call, const Contract& contract) {
  try {
    op_named(call.op).validate(call, contract);
    return std::nullopt;
  } catch (const InvalidInput& error) {
    return error.what();
  }
}

bool breaks_a_rule(const Call& call, const Contract& contract) {
  try {
    op_named(call.op).validate(call, contract);
    return false;
  } catch (const Unspecified&) {
    return false;
  } catch (const InvalidInput&) {
    return true;
  }
}

bool is_valid(const Case& test, const Declaration& declaration) {
  return std::ranges::none_of(test.calls, [&](const Call& call) {
    return why_invalid(call, declaration.contract_of(call)).has_value();
  });
}

Case fitted_to(Case test, const Declaration& declaration) {
  for (std::vector<Call>* calls : {&test.prelude, &test.calls}) {
    for (Call& call : *calls) {
      const Contract contract = declaration.contract_of(call);
      call = fitted_to(std::move(call), contract);
    }
  }
  return test;
}

Verdict expect_output_count(const std::vector<Tensor>& outputs, size_t count) {
  if (outputs.size() == count) return {};
  return Verdict::failure("output count",
                          fmt::format("gave {} outputs, expected {}", outputs.size(), count));
}

Verdict expect_form(std::string_view name, const Tensor& output, DType dtype, const Shape& shape) {
  if (output.shape() != shape) {
    return Verdict::failure("shape", fmt::format("{} has shape {}, expected {}", name,
                                                 to_string(output.shape()), to_string(shape)));
  }
  if (output.dtype() != dtype) {
    return Verdict::failure("type", fmt::format("{} has type {}, expected {}", name,
                                                name_of(output.dtype()), name_of(dtype)));
  }
  return {};
}

Verdict expect_equal(std::string_view name, const Tensor& output, const Tensor& expected) {
  const Verdict form = expect_form(name, output, expected.dtype(), expected.shape());
  if (form.failed() || output.has_bits_of(expected)) return form;
  int64_t first = 0;
  int64_t wrong = 0;
  for (int64_t flat = 0; flat < output.size(); ++flat) {
    if (!same_element(output, expected, flat) && wrong++ == 0) first = flat;
  }
  if (wrong == 0) return {};
  return wrong_element(name, output, first, "exactly " + element_text(expected, first), wrong);
}

}  // namespace opconform
