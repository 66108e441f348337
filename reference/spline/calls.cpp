#include "reference/spline/calls.hpp"

#include <algorithm>
#include <limits>

#include "reference/errors.hpp"

namespace opconform::spline {
namespace {

bool is_index(std::string_view name) { return name.ends_with("_index") || name == "kernel_size"; }

bool has_argument(const Call& call, std::string_view name) {
  return std::ranges::count(call.args, name, &Argument::name) > 0;
}

void validate_types(const Call& call) {
  const DType real = dtype_of(call);
  for (const auto& [name, value] : call.args) {
    const auto* tensor = std::get_if<Tensor>(&value);
    if (tensor == nullptr) continue;
    const DType dtype = tensor->dtype();
    if (is_index(name)) {
      require_valid(dtype == DType::kInt64 || dtype == DType::kInt32, "{} must be int64 or int32",
                    name);
    } else if (name == "is_open_spline") {
      require_valid(dtype == DType::kUInt8, "is_open_spline must be uint8");
    } else {
      require_valid(is_real(dtype) && dtype == real, "{} is {}; the data must share one real type",
                    name, name_of(dtype));
    }
  }
}

void validate_indices(const Call& call, const char* name, int64_t extent) {
  if (!has_argument(call, name)) return;
  for (const int64_t index : call.tensor(name).integers()) {
    require_valid(index >= 0 && index < extent, "{} holds {}, outside [0, {})", name, index,
                  extent);
  }
}

// Returns the number of weights.
int64_t validate_kernel(const Call& call, DType index_type) {
  const int64_t degree = call.get<int64_t>("degree");
  const int64_t most_weights = index_type == DType::kInt32 ? std::numeric_limits<int32_t>::max()
                                                           : std::numeric_limits<int64_t>::max();
  const Tensor& sizes = call.tensor("kernel_size");
  int64_t weights = 1;
  for (int64_t d = 0; d < sizes.size(); ++d) {
    const int64_t size = sizes.integer(d);
    const int64_t open = call.tensor("is_open_spline").integer(d);
    require_valid(open <= 1, "is_open_spline holds {}, not 0 or 1", open);
    require_valid(size >= 1, "kernel_size holds {}, below 1", size);
    require_valid(size >= degree * open, "kernel_size {} is below the degree on an open axis",
                  size);
    require_valid(size <= most_weights / weights, "the kernel has too many weights for {}",
                  name_of(index_type));
    if (size > kMaxKernelSize) {
      throw UserError(fmt::format("kernel_size is past the limit of {}", kMaxKernelSize));
    }
    weights *= size;
  }
  for (const double value : call.tensor("pseudo").reals()) {
    require_valid(value >= 0 && value <= 1, "pseudo holds {}, outside [0, 1]", value);
  }
  return weights;
}

int64_t slots_of(int64_t degree, int64_t dimensions) {
  require_valid(degree >= 1 && degree <= 3, "degree {} is not 1, 2 or 3", degree);
  require_valid(dimensions >= 1, "pseudo has no dimensions");
  if (dimensions > kMaxDimensions) {
    throw UserError(fmt::format("pseudo is past the limit of {} dimensions", kMaxDimensions));
  }
  return element_count(Shape(dimensions, degree + 1));
}

}  // namespace

std::string axes_of(std::string_view op, std::string_view tensor) {
  static const std::map<std::string_view, std::string> axes{
      {"x", "EI"},          {"out", "EO"},           {"weight", "KIO"},    {"basis", "ES"},
      {"pseudo", "ED"},     {"weight_index", "ES"},  {"edge_index", ".E"}, {"root_weight", "IO"},
      {"kernel_size", "D"}, {"is_open_spline", "D"}, {"bias", "O"}};
  if (tensor.starts_with("grad_")) tensor.remove_prefix(std::string_view("grad_").size());
  std::string letters = axes.at(tensor);
  if (op.starts_with("spline_conv") && (tensor == "x" || tensor == "out")) letters[0] = 'N';
  return letters;
}

std::map<char, int64_t> extents_of(const Call& call) {
  std::map<char, int64_t> extents{{'.', 2}};
  std::map<char, std::string_view> sources{{'.', "an edge"}};
  const auto meet = [&](char letter, int64_t extent, std::string_view name) {
    const int64_t known = extents.emplace(letter, extent).first->second;
    const std::string_view source = sources.emplace(letter, name).first->second;
    require_valid(known == extent, "{} has an extent of {} where {} has {}", name, extent, source,
                  known);
  };
  if (has_argument(call, "num_weights")) {
    require_valid(call.get<int64_t>("num_weights") >= 0, "num_weights is negative");
    meet('K', call.get<int64_t>("num_weights"), "num_weights");
  }
  for (const auto& [name, value] : call.args) {
    const auto* tensor = std::get_if<Tensor>(&value);
    if (tensor == nullptr) continue;
    const std::string letters = axes_of(call.op, name);
    require_valid(tensor->rank() == std::ssize(letters), "{} must have rank {}", name,
                  letters.size());
    for (int64_t axis = 0; axis < tensor->rank(); ++axis)
      meet(letters[axis], tensor->extent(axis), name);
  }
  if (extents.contains('D')) {
    const int64_t slots = slots_of(call.get<int64_t>("degree"), extents['D']);
    require_valid(extents.emplace('S', slots).first->second == slots,
                  "grad_basis must have (degree + 1)^dimensions = {} columns", slots);
  }
  return extents;
}

DType dtype_of(const Call& call) { return std::get<Tensor>(call.args.at(0).value).dtype(); }

void validate(const Call& call, DType index_type) {
  validate_types(call);
  std::map<char, int64_t> extents = extents_of(call);
  validate_indices(call, "weight_index", extents['K']);
  validate_indices(call, "edge_index", extents['N']);
  if (has_argument(call, "kernel_size")) {
    const int64_t weights = validate_kernel(call, index_type);
    require_valid(!has_argument(call, "weight") || extents['K'] == weights,
                  "weight has {} rows, and the kernel {}", extents['K'], weights);
  }
  const auto extent = [&](char letter) { return std::max<double>(1, extents[letter]); };
  if ((extent('E') * extent('S') + extent('N')) * extent('I') * extent('O') > kMaxTerms) {
    throw UserError(fmt::format("the call is past the limit of {} terms", kMaxTerms));
  }
}

std::vector<std::string> result_names(std::string_view op) {
  if (op == "spline_basis") return {"basis", "weight_index"};
  if (op == "spline_basis_backward") return {"grad_pseudo"};
  if (op == "spline_conv_backward") {
    return {"grad_x", "grad_pseudo", "grad_weight", "grad_root_weight", "grad_bias"};
  }
  constexpr std::string_view kGradientOf = "spline_weighting_backward_";
  if (op.starts_with(kGradientOf)) return {"grad_" + std::string(op.substr(kGradientOf.size()))};
  return {"out"};
}

std::vector<Result> results_of(const Call& call) {
  const std::map<char, int64_t> extents = extents_of(call);
  std::vector<Result> results;
  for (const std::string& name : result_names(call.op)) {
    if (name == "grad_root_weight" && !call.has("root_weight")) continue;
    if (name == "grad_bias" && !call.has("bias")) continue;
    Result& result = results.emplace_back(Result{name});
    for (const char letter : axes_of(call.op, name)) result.shape.push_back(extents.at(letter));
  }
  return results;
}

}  // namespace opconform::spline
