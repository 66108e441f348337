#include "properties/reduction/calls.hpp"

namespace opconform::reduction {

Reducer reducer_of(const Setting& setting) { return reducer_named(setting.op->name); }

std::vector<DType> dtype_choices(const Setting& setting) {
  const Reducer reducer = reducer_of(setting);
  const bool needs_real =
      reducer == Reducer::kMean || (reducer == Reducer::kNanSum && is_real(setting.dtype));
  std::vector<DType> choices;
  for (const DType dtype : needs_real ? real_dtypes() : all_dtypes()) {
    if (adds(reducer) && setting.backend_has(dtype)) choices.push_back(dtype);
  }
  return choices;
}

bool needs_dtype(const Setting& setting) {
  return reducer_of(setting) == Reducer::kMean && !is_real(setting.dtype);
}

Call empty_call(const Setting& setting, const Form& form, std::optional<DType> dtype) {
  if (!dtype && needs_dtype(setting) && !dtype_choices(setting).empty()) {
    dtype = dtype_choices(setting)[0];
  }
  Call call{setting.op->name, {{"x"}, {"dims"}, {"keepdim", form.keepdim}, {"dtype"}}};
  call.at("x") = Tensor(setting.dtype, form.shape);
  if (form.dims) call.at("dims") = *form.dims;
  if (dtype) call.at("dtype") = std::string(name_of(*dtype));
  return call;
}

void paint(Draw& draw, Call& call, const std::function<void(Canvas&)>& fill) {
  const Reduction reduction = reduction_of(call, draw.setting.contract.index_type());
  Canvas canvas(call.tensor("x"), reduced_axes(call), reduction.reducer, reduction.result, draw,
                draw.index);
  fill(canvas);
}

Call filled(Draw& draw, const Form& form, Filler fill, std::optional<DType> dtype) {
  Call call = empty_call(draw.setting, form, dtype);
  paint(draw, call, fill);
  return call;
}

}  // namespace opconform::reduction
