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
    kAxis,         // names one of the '*' axes
    kAxes,         // names some of them; none names all
    kType,         // names a type
    kFactors,      // a tensor of extents, whose product is the extent of `multiplies_to`
    kTrailing,     // how many of the last '*' axes are named
    kCount,        // of positions on the named axis
    kBound,        // of a slice along it
    kPermutation,  // of the '*' axes
    kNewShape,     // for the same elements
    kMargin,       // a number of positions for each '*' axis
    kWindow,      // an entry for each '*' axis: kernel, stride, padding, dilation or output_padding
    kGroups,      // into which the axis 'C' is split
    kNamedShape,  // a tensor with the named axes alone; 0-d if the attribute is none
  };
  // What a tensor holds, beyond what its type allows.
  enum class Holds {
    kAnything,
    kDivisors,     // no integer is 0, nor -1 beside the lowest
    kBitCounts,    // below the type's width
    kNumbers,      // no NaN
    kQuietNans,    // and no signalling one
    kScales,       // above 0
    kVariances,    // from 0 up
    kParameters,   // anything, but most often of moderate size
    kConvertible,  // values that fit the type that is asked for
    kKeys,         // a mask that keeps something in each row
  };
  Role role = Role::kPlain;
  // Of a number or of each element, both ends included.
  std::optional<std::pair<double, double>> range = {};
  // All that a string may be, and the values of a number that are worth sending.
  std::vector<Value> samples = {};
  char multiplies_to = 0;
  Holds holds = Holds::kAnything;
  // Of a tensor that is neither data nor indices. uint8, if empty.
  std::vector<DType> types = {};
  bool may_be_shorter = false;  // than the first tensor, on the axes other than `along`
  // The name of an optional input: none if this flag is set, or given if this tensor is none.
  std::string excludes = {};
  std::string instead_of = {};
  // Optional: whether a sample goes with data of a type.
  bool (*suits)(const Value& sample, DType data) = nullptr;

  Input or_none() const;
  // With one member set, as in with(&Input::along, 'J').
  template <class Member, class Owner>
  Input with(Member Owner::*member, std::type_identity_t<Member> value) const {
    Input input = *this;
    input.*member = std::move(value);
    return input;
  }
  Input as(Role other) const { return with(&Input::role, other); }
  Input holding(Holds what) const { return with(&Input::holds, what); }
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
// A tensor of one of these types. A real one other than float32 is that of the data.
Input side(std::string name, std::string axes, std::vector<DType> types);
// An int or a list that the builder draws to suit the shapes.
Input shaping(std::string name, Input::Role role);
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
enum class Fold {
  kAny,
  kAll,
  kSum,
  kMean,
  kNanSum,
  kCountNonzero,
  kMin,
  kMax,
  kProducts,
  kElements,  // each counts by itself
  kExponentials,
  kMoments,
  kAttention,
};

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

  int opset = 1;  // the first that has it
  // Two letters, the first extent being a multiple of the second.
  std::string multiple = {};
  // The letters whose positions are computed apart, '*' for the axes that no attribute names.
  std::string rows = {};
  // IEEE 754, or the moving of bits, fixes the sign of each zero result.
  bool fixes_zeros = false;
  // The op is this function, and its error is reported.
  std::optional<Function> function = {};
  // Optional: whether the second result may point at any of equal elements of the first input.
  std::function<bool(const Call&)> has_free_ties = {};

  // Each element of the result comes from those at the same position.
  bool is_elementwise = false;
  // A 0-d tensor is never sent.
  bool needs_axis = false;
  // Pairs of letters whose extents are often equal in real use.
  std::string alike = {};

  // The first input in this role, or null.
  const Input* in_role(Input::Role role) const;
};

// For each of `rank` axes, whether `dims` names it. Throws InvalidInput.
std::vector<bool> named_axes(const IntList& dims, int64_t rank);

// The position and the number of the '*', '~' or '?' axes in a tensor of this rank.
std::pair<int64_t, int64_t> variadic_axes(const std::string& axes, int64_t rank);

// For each axis of this tensor of a valid call, whether an attribute names it.
std::vector<bool> folded_axes(const Signature& signature, const Call& call, const Input& tensor);

// Throws InvalidInput where ranks or extents disagree, or an attribute is outside its domain.
Extents extents_of(const Signature& signature, const Call& call);

// The same, and checks types, elements and `require` too.
void validate(const Signature& signature, const Call& call, DType index_type);

// For the ops of set 2. Throws UserError if a result or the work is past their limits.
void require_within_limits(const Shape& result, double terms_in_each = 1);

}  // namespace opconform
