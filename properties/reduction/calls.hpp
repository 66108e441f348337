// Makes a reduction's call from a form and a sort of values.
#pragma once

#include "properties/generate/values/folds.hpp"
#include "properties/reduction/forms.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {

using namespace builder;

constexpr int64_t k2To16 = int64_t{1} << 16;

Reducer reducer_of(const Setting& setting);
// The dtype arguments that are valid for this op and input, and that the backend has.
std::vector<DType> dtype_choices(const Setting& setting);
bool needs_dtype(const Setting& setting);

// Its x is all zero. A call that needs a dtype gets one.
Call empty_call(const Setting& setting, const Form& form, std::optional<DType> dtype);
void paint(Draw& draw, Call& call, const std::function<void(Canvas&)>& fill);
Call filled(Draw& draw, const Form& form, Filler fill = ordinary_values,
            std::optional<DType> dtype = {});

// A little past `size`, and often by no multiple of any tile.
inline int64_t past(Draw& draw, int64_t size) { return size + draw.extent(size / 16); }

}  // namespace opconform::reduction
