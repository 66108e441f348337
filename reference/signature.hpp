// An op's arguments and results as data. Validation, generation, shrinking and the manual's table
// all come from it. docs/adding-an-op.md shows how to write one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/enclosure/evaluator.hpp"
#include "reference/parameter.hpp"

namespace opconform {

// A parameter with its domain.
struct Input : Parameter {
  enum class Role {
    kPlain,
    kAxis,     // names one of the '*' axes
    kAxes,     // names some of them; none names all
    kType,     // names a type
    kFactors,  // a tensor of extents, whose product is the extent of `multiplies_to`
  };
  Role role = Role::kPlain;
  // Of a number or of each element, both ends included.
  std::optional<std::pair<double, double>> range = {};
  // All that a string may be, and the values of a number that are worth sending.
  std::vector<Value> samples = {};
  char multiplies_to = 0;

  Input or_none() const;
  Input within(double low, double high) const;
};

namespace input {
Input data(std::string name, std::string axes);
Input index(std::string name, std::string axes, char points_into);
// A uint8 tensor of zeros and ones.
Input switches(std::string name, std::string axes);
Input factors(std::string name, std::string axes, char multiplies_to);
Input extent(std::string name, char axis);
Input integer(std::string name, int64_t low, int64_t high);
Input number(std::string name, const std::vector<double>& samples);
Input flag(std::string name);
Input word(std::string name, const std::vector<std::string>& words);
Input axis(std::string name);
Input axes(std::string name);
Input type(std::string name);
}  // namespace input

struct Output {
  std::string name;
  // As a parameter's, or empty where the formula alone gives the shape.
  std::string axes = {};
};

// By letter. '#' is the product of the '*' axes that the call names, and '*' that of the others.
using Extents = std::map<char, int64_t>;

// An axis whose extent follows from the attributes and the other extents.
struct Derived {
  char axis;
  std::string formula;  // for messages and the manual
  std::function<int64_t(const Call&, const Extents&)> extent;
};

// How terms meet in a result, which decides the values that show a fault.
enum class Fold { kAny, kAll, kSum, kMean, kNanSum, kCountNonzero, kMin, kMax, kProducts };

inline bool adds(Fold fold) {
  return fold == Fold::kSum || fold == Fold::kMean || fold == Fold::kNanSum;
}
inline bool selects(Fold fold) { return fold == Fold::kMin || fold == Fold::kMax; }

struct Signature {
  std::string name;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<DType> dtypes;
  Fold fold = Fold::kSum;
  // The letters that products are summed over.
  std::string summed = {};
  // The letters that are short in real use, such as the taps of a filter.
  std::string minor = {};
  std::vector<Derived> derived = {};
  // Optional: any further rule. It sees a call whose extents agree, and throws InvalidInput.
  std::function<void(const Call&, const Extents&, DType index_type)> require = {};
  // Optional: the first result's type, from the data's and the one asked for. Throws InvalidInput.
  std::function<DType(DType data, std::optional<DType> asked, DType index_type)> result_type = {};
  // Gives the reference and the judge. An op without one brings its own.
  Formula formula = {};

  // The first input in this role, or null.
  const Input* in_role(Input::Role role) const;
};

// For each of `rank` axes, whether `dims` names it. Throws InvalidInput.
std::vector<bool> named_axes(const IntList& dims, int64_t rank);

// The position and the number of the '*' or '~' axes in a tensor of this rank.
std::pair<int64_t, int64_t> variadic_axes(const std::string& axes, int64_t rank);

// For each axis of this tensor of a valid call, whether an attribute names it.
std::vector<bool> folded_axes(const Signature& signature, const Call& call, const Input& tensor);

// Throws InvalidInput where ranks or extents disagree, or an attribute is outside its domain.
Extents extents_of(const Signature& signature, const Call& call);

// The same, and checks types, elements and `require` too.
void validate(const Signature& signature, const Call& call, DType index_type);

// "| op | arguments | results |"
std::string manual_row(const Signature& signature);

}  // namespace opconform
