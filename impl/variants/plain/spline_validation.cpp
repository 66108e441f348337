// What the spline ops refuse.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants {
namespace {

// Binds a letter to each axis of the tensors that a call has, and requires that they agree.
class Extents {
 public:
  explicit Extents(const Request& request) : request_(request) {}

  void bind(char letter, int64_t extent) {
    require(extent >= 0 && extents_.emplace(letter, extent).first->second == extent,
            "the arguments' extents differ");
  }
  void data(const char* name, std::string_view axes) {
    if (!tensor(name, axes)) return;
    const Type type = request_[name].type;
    require(is_real(type) && type == data_type(request_), "the data must have one real type");
  }
  void index(const char* name, std::string_view axes) {
    if (tensor(name, axes)) require(request_[name].type >= kInt32, "an index must be an integer");
  }
  void points_into(const char* name, char letter) const {
    if (!request_.has(name)) return;
    for (const int64_t index : request_[name].integers) {
      require(index >= 0 && index < extents_.at(letter), "an index is out of range");
    }
  }
  bool tensor(const char* name, std::string_view axes) {
    if (!request_.has(name)) return false;
    require(request_[name].shape.size() == axes.size(), "a tensor has the wrong rank");
    for (size_t axis = 0; axis < axes.size(); ++axis) bind(axes[axis], request_[name].shape[axis]);
    return true;
  }

 private:
  const Request& request_;
  std::map<char, int64_t> extents_{{'2', 2}};
};

void validate_kernel(const Request& request, Extents& extents) {
  extents.data("pseudo", "ed");
  extents.index("kernel_size", "d");
  extents.tensor("is_open_spline", "d");
  require(request["is_open_spline"].type == kUInt8, "is_open_spline must be uint8");
  const int64_t degree = request.integer("degree");
  require(degree >= 1 && degree <= 3, "degree must be 1, 2 or 3");
  const Shape& sizes = request["kernel_size"].integers;
  require(!sizes.empty(), "pseudo needs a dimension");
  int64_t weights = 1;
  for (size_t d = 0; d < sizes.size(); ++d) {
    const int64_t open = request["is_open_spline"].integers[d];
    require(open <= 1, "is_open_spline must be 0 or 1");
    require(sizes[d] >= (open == 1 ? degree : 1), "a kernel size is too small");
    require(!__builtin_mul_overflow(weights, sizes[d], &weights), "the kernel is too large");
  }
  for (const double pseudo : request["pseudo"].reals) {
    require(pseudo >= 0 && pseudo <= 1, "pseudo must lie in [0, 1]");
  }
  extents.bind('k', weights);
  extents.bind('s', std::llround(std::pow(degree + 1, sizes.size())));
}

void validate(const Request& request) {
  Extents extents(request);
  const bool on_nodes = request.has("edge_index");
  if (request.has("pseudo")) validate_kernel(request, extents);
  if (request.has("num_weights")) extents.bind('k', request.integer("num_weights"));
  extents.data("x", on_nodes ? "ni" : "ei");
  extents.data("grad_out", on_nodes ? "no" : "eo");
  extents.data("weight", "kio");
  extents.data("basis", "es");
  extents.data("grad_basis", "es");
  extents.data("root_weight", "io");
  extents.data("bias", "o");
  extents.index("weight_index", "es");
  extents.index("edge_index", "2e");
  extents.points_into("weight_index", 'k');
  extents.points_into("edge_index", 'n');
}

}  // namespace

void add_spline_validators(Model& model) {
  for (const auto& [name, step] : model.steps) {
    if (name.starts_with("spline_")) model.validators[name] = validate;
  }
}

}  // namespace opconform::impl::variants
