// What the judge asks of a failing case, as data that a script can compare results with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/search/result.hpp"

namespace opconform {

// Holds every value that the judge admits for each element of a result.
struct Range {
  Tensor low, high;  // float64, or int64 for a result that is not real
  // NaN and the like, each with a bool tensor of the elements that may also be that.
  std::vector<std::pair<double, Tensor>> also;
};

struct ExpectedResult {
  std::string name;
  DType dtype;
  Shape shape;
  std::optional<Range> range;  // none where the right answers are no range, as among ties
};

struct ExpectedCall {
  bool is_judged = false;              // the other calls only set the scene
  std::optional<std::string> refusal;  // it must be refused, in words that match this glob
  std::optional<std::vector<ExpectedResult>> results;
};

struct Expectation {
  std::vector<ExpectedCall> calls;
  std::string law;  // that the failure breaks, where each call is right by itself
  // Where no range shows the failure: digests of the judged calls' results as they were rejected,
  // and of the reference's, if the judge accepts those.
  std::optional<uint32_t> rejected, accepted;
};

Expectation expectation_of(const Failure& failure, const Declaration& declaration);

}  // namespace opconform
