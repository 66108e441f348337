// The ops of set 2, each a signature with its formula. docs/reference/ops.md defines them.
#pragma once

#include "reference/enclosure/positions.hpp"
#include "reference/signature.hpp"

namespace opconform::ops {

using Signatures = std::vector<Signature>;
using Results = std::vector<Enclosure>;
using Role = Input::Role;
using Holds = Input::Holds;

Signatures elementwise();
Signatures conversions();
Signatures products();
Signatures windowed();
Signatures normalisations();
Signatures indexing();
Signatures ordering();
// All of the above.
Signatures signatures();

// In the order of the table of types.
std::vector<DType> operator+(std::vector<DType> some, const std::vector<DType>& others);
inline std::vector<DType> numbers() { return real_dtypes() + integer_dtypes(); }
inline std::vector<DType> numbers_and_bool() { return numbers() + std::vector{DType::kBool}; }

// The first argument's axes, grouped by the call's `dim`, or all together if that is none.
Grouping along_dim(const Call& call, bool keepdim = false);
// The call's `dim`, counted from 0.
int64_t axis_of(const Call& call);
std::optional<Enclosure> optional_tensor(const Call& call, std::string_view name,
                                         const Shape& shape);
inline Tensor index_tensor(Shape shape, const Positions& positions) {
  return Tensor::of_integers(DType::kInt64, std::move(shape), positions);
}

// A sum of products, and its bias if there is one. That is a term of the sum, or is added to the
// sum once it is stored.
Enclosure biased(Evaluator& in, const Shape& shape, const Product& product,
                 const std::vector<IndexMap>& maps, const std::string& bias_axes,
                 const std::optional<Enclosure>& bias);

}  // namespace opconform::ops
