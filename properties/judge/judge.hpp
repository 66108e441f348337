// The one judge. Live runs, goldens, replay, offline verification and the self-test all use it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

enum class Oracle {
  kAuto,  // hardware floats where their proven error cannot change the verdict
  kPrecise,
};

// A pure function of its arguments. Throws UserError for a malformed or over-large case.
Verdict judge(const Case& test, const std::vector<Reply>& replies, const Declaration& declaration,
              Oracle oracle);

// Why the call lies outside its op's domain, if it does.
std::optional<std::string> why_invalid(const Call& call, const Contract& contract);
// Whether it lies outside, and is not one of those that the op's definition leaves open.
bool breaks_a_rule(const Call& call, const Contract& contract);
// Whether each of its calls lies inside.
bool is_valid(const Case& test, const Declaration& declaration);

// The case with each call fitted to its op's contract.
Case fitted_to(Case test, const Declaration& declaration);

// A failure unless there are that many outputs, or unless the output has that type and shape.
Verdict expect_output_count(const std::vector<Tensor>& outputs, size_t count);
Verdict expect_form(std::string_view name, const Tensor& output, DType dtype, const Shape& shape);
// The same form and the same values. NaN equals NaN, and either sign of zero is right.
Verdict expect_equal(std::string_view name, const Tensor& output, const Tensor& expected);

}  // namespace opconform
