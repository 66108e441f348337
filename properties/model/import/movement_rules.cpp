// ONNX's ops that index, cut, join and rearrange.
#include <algorithm>

#include "properties/model/import/reading.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::model {
namespace {

constexpr int64_t kMostPieces = 1 << 12;

// Our indices are of one type, and never count from the end.
std::string indices(const Reading& at, int64_t dim) {
  require_valid(!is_real(at.dtype(1)), "its indices are no integers");
  if (!at.values.known.contains(at.in(1))) return at.converted(at.in(1), DType::kInt64);
  IntList entries = at.known(1).integers();
  for (int64_t& entry : entries) entry += entry < 0 ? at.shape()[dim] : 0;
  return at.values.constant(Tensor::of_integers(DType::kInt64, at.shape(1), entries));
}

Names gather(const Reading& at) {
  const int64_t dim = at.axis(0);
  const std::string index = at.reshaped(indices(at, dim), {product_of(at.shape(1))});
  Shape shape = at.shape();
  shape.insert(shape.erase(shape.begin() + dim), at.shape(1).begin(), at.shape(1).end());
  return {at.reshaped(at.add("index_select", {at.in(), index}, {{"dim", dim}}), shape)};
}

Names concat(const Reading& at) {
  std::string whole = at.in();
  for (size_t next = 1; next < at.operation.inputs.size(); next += 2) {
    whole = at.add("concat", {whole, at.in(next), at.given(next + 1)}, {{"dim", at.axis()}});
  }
  return {whole};
}

std::string sliced(const Reading& at, std::string x, int64_t dim, int64_t start, int64_t stop,
                   int64_t step) {
  const int64_t extent = at.shape()[dim];
  const auto place = [&](int64_t bound, int64_t least, int64_t most) {
    return std::max(std::min(bound < 0 ? bound + extent : bound, most), least);
  };
  if (step < 0) {
    x = at.add("flip", {x}, {{"dims", IntList{dim}}});
    start = extent - 1 - place(start, 0, extent - 1);
    stop = extent - 1 - place(stop, -1, extent - 1);
    step = -std::max(step, -kMaxElements);
  }
  return at.add("slice", {x},
                {{"dim", dim},
                 {"start", place(start, 0, extent)},
                 {"stop", place(stop, 0, extent)},
                 {"step", step}});
}

Names slice(const Reading& at) {
  const IntList starts = at.list("starts", 1).value_or(IntList());
  const IntList ends = at.list("ends", 2).value_or(IntList());
  const IntList axes = at.list("axes", 3).value_or(first_positions(std::ssize(starts)));
  const IntList steps = at.list("steps", 4).value_or(IntList(starts.size(), 1));
  std::string x = at.in();
  for (size_t i = 0; i < axes.size(); ++i) {
    x = sliced(at, x, axis_within(axes[i], at.rank()), starts.at(i), ends.at(i), steps.at(i));
  }
  return {x};
}

Names split(const Reading& at) {
  const int64_t dim = at.axis(0);
  const int64_t count = std::ssize(at.operation.outputs);
  require_valid(count > 0 && count <= kMostPieces, "it has not 1 to {} outputs", kMostPieces);
  element_count(at.shape());
  if (!at.list("split", 1) && at.shape()[dim] % count != 0) at.values.splits_unevenly = true;
  Names pieces;
  int64_t start = 0;
  for (const int64_t size :
       at.list("split", 1).value_or(IntList(count, (at.shape()[dim] + count - 1) / count))) {
    require_valid(size >= 0 && size <= at.shape()[dim], "a piece does not fit its input");
    pieces.push_back(sliced(at, at.in(), dim, start, start + size, 1));
    start += size;
  }
  return pieces;
}

Names reshape(const Reading& at) {
  IntList shape = at.list("shape", 1).value_or(IntList());
  for (size_t i = 0; i < shape.size() && !at.flag("allowzero"); ++i) {
    if (shape[i] == 0) shape[i] = at.shape().at(i);
  }
  return {at.reshaped(at.in(), shape)};
}

Names squeeze(const Reading& at) {
  const std::optional<IntList> axes = at.list("axes", 1);
  std::vector<bool> goes(at.rank());
  for (const int64_t axis : axes.value_or(IntList())) goes[axis_within(axis, at.rank())] = true;
  Shape shape;
  for (size_t i = 0; i < goes.size(); ++i) {
    if (axes ? !goes[i] : at.shape()[i] != 1) shape.push_back(at.shape()[i]);
  }
  return {at.reshaped(at.in(), shape)};
}

Names unsqueeze(const Reading& at) {
  const IntList axes = at.list("axes", 1).value_or(IntList());
  const int64_t rank = at.rank() + std::ssize(axes);
  std::set<int64_t> places;
  for (const int64_t axis : axes) places.insert(axis_within(axis, rank));
  require_valid(places.size() == axes.size(), "it names an axis twice");
  Shape shape = at.shape();
  for (const int64_t place : places) shape.insert(shape.begin() + place, 1);
  return {at.reshaped(at.in(), shape)};
}

Names pad(const Reading& at) {
  const IntList pads = at.list("pads", 1).value_or(IntList());
  const IntList axes = at.list("axes", 3).value_or(first_positions(at.rank()));
  IntList before(at.rank());
  IntList after(at.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    before[axis_within(axes[i], at.rank())] = pads.at(i);
    after[axis_within(axes[i], at.rank())] = pads.at(axes.size() + i);
  }
  const auto mode = at.attribute<std::string>("mode", "constant");
  const double value =
      at.given(2).empty() ? at.attribute<double>("value", 0) : at.known(2).reals().at(0);
  return {at.add("pad", {at.in()},
                 {{"before", before},
                  {"after", after},
                  {"mode", mode == "edge" ? "replicate" : mode},
                  {"value", value}})};
}

}  // namespace

void add_movement_rules(Rules& rules) {
  rules["Gather"] = gather;
  rules["GatherElements"] = [](const Reading& at) {
    return Names{at.add("gather", {at.in(), indices(at, at.axis(0))}, {{"dim", at.axis(0)}})};
  };
  rules["ScatterElements"] = [](const Reading& at) {
    require_valid(at.attribute<std::string>("reduction", "none") == "add",
                  "opconform's only scatter adds");
    return Names{
        at.add("scatter_add", {at.in(), indices(at, at.axis(0)), at.in(2)}, {{"dim", at.axis(0)}})};
  };
  rules["Concat"] = concat;
  rules["Slice"] = slice;
  rules["Split"] = split;
  rules["Transpose"] = [](const Reading& at) {
    IntList reversed = first_positions(at.rank());
    std::ranges::reverse(reversed);
    return Names{at.add("permute", {at.in()}, {{"dims", at.attribute<IntList>("perm", reversed)}})};
  };
  rules["Reshape"] = reshape;
  rules["Flatten"] = [](const Reading& at) {
    const int64_t cut = at.attribute<int64_t>("axis", 1) == at.rank() ? at.rank() : at.axis(1);
    const std::span<const int64_t> shape = at.shape();
    return Names{
        at.reshaped(at.in(), {product_of(shape.first(cut)), product_of(shape.subspan(cut))})};
  };
  rules["Squeeze"] = squeeze;
  rules["Unsqueeze"] = unsqueeze;
  rules["Pad"] = pad;
}

}  // namespace opconform::model
