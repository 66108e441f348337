// ONNX's products, windows, norms and reductions.
#include "properties/graph/onnx_names.hpp"
#include "properties/model/import/reading.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::model {
namespace {

Names gemm(const Reading& at) {
  const auto turned = [&](size_t position, const char* flag) {
    if (!at.flag(flag)) return at.in(position);
    return at.add("permute", {at.in(position)}, {{"dims", IntList{1, 0}}});
  };
  const auto scaled = [&](const std::string& name, const char* by) {
    const auto factor = at.attribute<double>(by, 1);
    return factor == 1 ? name : at.add("mul", {name, at.number(factor)});
  };
  require_valid(at.rank() == 2 && at.shape(1).size() == 2, "its factors are no matrices");
  const std::string a = turned(0, "transA");
  const std::string c = at.given(2).empty() ? "" : scaled(at.in(2), "beta");
  if (at.flag("transB") && at.attribute<double>("alpha", 1) == 1 &&
      (c.empty() || at.shape(2) == Shape{at.shape(1)[0]})) {
    return {at.add("linear", {a, at.in(1), c})};
  }
  const std::string product = scaled(at.add("matmul", {a, turned(1, "transB")}), "alpha");
  return {c.empty() ? product : at.add("add", {product, c})};
}

// The attributes of a convolution or a pooling, with an entry for each spatial axis.
struct Windows {
  Windows(const Reading& at, IntList own_kernel) : kernel(std::move(own_kernel)) {
    const size_t count = kernel.size();
    const auto read = [&](const char* name, size_t size, int64_t otherwise) {
      IntList entries = at.attribute<IntList>(name, IntList(size, otherwise));
      require_valid(entries.size() == size && std::ranges::all_of(entries,
                                                                  [&](int64_t entry) {
                                                                    return entry >= otherwise &&
                                                                           entry <= kMaxElements;
                                                                  }),
                    "its attribute {} does not fit its input", name);
      return entries;
    };
    require_valid(count > 0 && count + 2 == at.shape().size(), "its kernel does not fit its input");
    element_count(kernel);
    element_count(at.shape());
    stride = read("strides", count, 1);
    dilation = read("dilations", count, 1);
    const IntList pads = read("pads", 2 * count, 0);
    before.assign(pads.begin(), pads.begin() + std::ssize(kernel));
    after.assign(pads.begin() + std::ssize(kernel), pads.end());
    const auto mode = at.attribute<std::string>("auto_pad", "NOTSET");
    for (size_t i = 0; i < count && mode.starts_with("SAME"); ++i) {
      const int64_t overhang = dilation[i] * (kernel[i] - 1) - (at.shape()[i + 2] - 1) % stride[i];
      const int64_t total = std::max<int64_t>(overhang, 0);
      before[i] = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      after[i] = total - before[i];
    }
  }

  // Our windows have the same padding on both sides, so any other becomes a node of its own.
  std::string padded(const Reading& at, double filler) {
    if (before == after) return at.in();
    Attributes attributes{{"mode", std::string("constant")}, {"value", filler}};
    for (IntList* side : {&before, &after}) {
      IntList all{0, 0};
      std::ranges::copy(*side, std::back_inserter(all));
      attributes[side == &before ? "before" : "after"] = all;
      std::ranges::fill(*side, 0);
    }
    return at.add("pad", {at.in()}, attributes);
  }

  Attributes with(Attributes attributes) const {
    attributes.insert({{"stride", stride}, {"padding", before}});
    return attributes;
  }

  IntList kernel;
  IntList stride;
  IntList dilation;
  IntList before;
  IntList after;
};

IntList spatial(const Shape& shape) {
  require_valid(shape.size() > 2, "it has no spatial axis");
  return {shape.begin() + 2, shape.end()};
}

Names convolution(const Reading& at, bool is_transposed) {
  Windows windows(at, spatial(at.shape(1)));
  Attributes own{{"dilation", windows.dilation}, {"groups", at.attribute<int64_t>("group", 1)}};
  if (!is_transposed) {
    const std::string x = windows.padded(at, 0);
    return {at.add("conv", {x, at.in(1), at.given(2)}, windows.with(own))};
  }
  require_valid(windows.before == windows.after && !at.has("output_shape") &&
                    !at.attribute<std::string>("auto_pad", "").starts_with("SAME"),
                "opconform's conv_transpose takes the same given padding on both sides");
  own["output_padding"] = at.attribute<IntList>("output_padding", IntList(windows.kernel.size()));
  return {at.add("conv_transpose", {at.in(), at.in(1), at.given(2)}, windows.with(own))};
}

Names pooling(const Reading& at, bool is_max, bool is_global) {
  Windows windows(at, is_global ? spatial(at.shape()) : at.attribute<IntList>("kernel_shape"));
  Attributes own{{"kernel", windows.kernel}, {"ceil_mode", at.flag("ceil_mode")}};
  // A last window must not begin in the padding, which a node of its own would hide.
  require_valid(windows.before == windows.after || !at.flag("ceil_mode"),
                "with ceil_mode, opconform's pools take the same padding on both sides");
  const bool counts_padding = at.flag("count_include_pad");
  if (is_max) {
    own["dilation"] = windows.dilation;
  } else {
    require_valid(std::ranges::max(windows.dilation) == 1 &&
                      (counts_padding || windows.before == windows.after),
                  "opconform's avg_pool has no dilation, and the same padding on both sides");
    own["count_include_pad"] = counts_padding;
  }
  const std::string x = windows.padded(at, is_max ? -HUGE_VAL : 0);
  return {at.add(is_max ? "max_pool" : "avg_pool", {x}, windows.with(own))};
}

Attributes with_epsilon(const Reading& at, Attributes attributes = {}) {
  attributes["eps"] = at.attribute<double>("epsilon", 1e-5F);
  return attributes;
}

Names trailing_norm(const Reading& at, const std::string& op) {
  return {at.add(op, at.operation.inputs, with_epsilon(at, {{"axes", at.rank() - at.axis(-1)}}))};
}

// Before op set 13, all axes from `axis` on count as one.
Names exponentials(const Reading& at, const std::string& op) {
  const bool is_old = at.operation.opset < 13;
  const int64_t dim = at.axis(is_old ? 1 : -1);
  if (!is_old || dim == at.rank() - 1) return {at.add(op, {at.in()}, {{"dim", dim}})};
  const std::string rows = at.reshaped(at.in(), {product_of(std::span(at.shape()).first(dim)), -1});
  return {at.reshaped(at.add(op, {rows}, {{"dim", int64_t{1}}}), at.shape())};
}

std::string reduced(const Reading& at, const std::string& op, const std::string& x) {
  IntList dims = at.list("axes", 1).value_or(IntList());
  if (dims.empty() && (at.rank() == 0 || at.flag("noop_with_empty_axes"))) return x;
  if (dims.empty()) dims = first_positions(at.rank());
  const bool keepdim = at.flag("keepdims", true);
  if (op == "logsumexp") {
    require_valid(dims.size() == 1, "opconform's logsumexp takes one axis");
    return at.add(op, {x}, {{"dim", dims[0]}, {"keepdim", keepdim}});
  }
  Attributes attributes{{"dims", dims}, {"keepdim", keepdim}};
  // ONNX sums integers in their own type.
  if (op == "reduce_sum" && !is_real(at.dtype())) {
    attributes["dtype"] = std::string(name_of(at.dtype()));
  }
  return at.add(op, {x}, attributes);
}

Names position_of_extreme(const Reading& at, const std::string& op) {
  require_valid(!at.flag("select_last_index"), "opconform's {} gives the first of equals", op);
  return {at.add(op, {at.in()}, {{"dim", at.axis(0)}, {"keepdim", at.flag("keepdims", true)}})};
}

int64_t lone_integer(const Reading& at, size_t position) {
  const IntList entries = at.list("", position).value_or(IntList());
  require_valid(entries.size() == 1, "its input {} is not one integer", position + 1);
  return entries[0];
}

}  // namespace

void add_layer_rules(Rules& rules) {
  rules["Gemm"] = gemm;
  rules["Conv"] = [](const Reading& at) { return convolution(at, false); };
  rules["ConvTranspose"] = [](const Reading& at) { return convolution(at, true); };
  rules["MaxPool"] = [](const Reading& at) { return pooling(at, true, false); };
  rules["AveragePool"] = [](const Reading& at) { return pooling(at, false, false); };
  rules["GlobalMaxPool"] = [](const Reading& at) { return pooling(at, true, true); };
  rules["GlobalAveragePool"] = [](const Reading& at) { return pooling(at, false, true); };

  rules["BatchNormalization"] = [](const Reading& at) {
    require_valid(!at.flag("training_mode"), "it trains");
    return Names{
        at.add("batch_norm", {at.in(), at.in(3), at.in(4), at.in(1), at.in(2)}, with_epsilon(at))};
  };
  rules["LayerNormalization"] = [](const Reading& at) { return trailing_norm(at, "layer_norm"); };
  rules["RMSNormalization"] = [](const Reading& at) { return trailing_norm(at, "rms_norm"); };
  rules["SimplifiedLayerNormalization"] = rules["RMSNormalization"];
  rules["GroupNormalization"] = [](const Reading& at) {
    const int64_t groups =
        at.has("num_groups") ? at.attribute<int64_t>("num_groups") : at.shape().at(1);
    return Names{at.add("group_norm", at.operation.inputs, with_epsilon(at, {{"groups", groups}}))};
  };
  rules["InstanceNormalization"] = rules["GroupNormalization"];
  rules["Softmax"] = [](const Reading& at) { return exponentials(at, "softmax"); };
  rules["LogSoftmax"] = [](const Reading& at) { return exponentials(at, "log_softmax"); };

  for (const graph::OnnxName& name : graph::kReductionOnnxNames) {
    rules[std::string(name.op_type)] = [op = std::string(name.op)](const Reading& at) {
      return Names{reduced(at, op, at.in())};
    };
  }
  rules["ReduceLogSumExp"] = [](const Reading& at) {
    return Names{reduced(at, "logsumexp", at.in())};
  };
  rules["ReduceSumSquare"] = [](const Reading& at) {
    return Names{reduced(at, "reduce_sum", at.add("mul", {at.in(), at.in()}))};
  };
  rules["ReduceL2"] = [squares = rules["ReduceSumSquare"]](const Reading& at) {
    return Names{at.add("sqrt", squares(at))};
  };
  rules["ArgMax"] = [](const Reading& at) { return position_of_extreme(at, "argmax"); };
  rules["ArgMin"] = [](const Reading& at) { return position_of_extreme(at, "argmin"); };
  rules["TopK"] = [](const Reading& at) {
    const int64_t k = at.has("k") ? at.attribute<int64_t>("k") : lone_integer(at, 1);
    return at.values.add(
        graph::node_of("topk", {at.in()},
                       {{"k", k}, {"dim", at.axis(-1)}, {"largest", at.flag("largest", true)}}));
  };
  rules["CumSum"] = [](const Reading& at) {
    require_valid(!at.flag("exclusive") && !at.flag("reverse"),
                  "opconform's cumsum is neither exclusive nor reversed");
    const std::string sums = at.add("cumsum", {at.in()}, {{"dim", lone_integer(at, 1)}});
    return Names{at.converted(sums, at.dtype())};
  };
}

}  // namespace opconform::model
