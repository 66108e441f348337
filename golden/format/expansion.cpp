#include "golden/format/expansion.hpp"

#include <algorithm>
#include <cmath>

#include "properties/onnx/wire.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// In elements. They are doubles because a file's extents may multiply past any integer.
struct Expansion {
  double results = 0;
  double judged = 0;   // what the judge holds in multiprecision while it works on the call
  double samples = 0;  // those of the results that a statistical test may sort and count
};

double product_of(const Shape& shape) {
  double product = 1;
  for (const int64_t extent : shape) product *= static_cast<double>(std::max<int64_t>(extent, 0));
  return product;
}

// Reads sizes from a call that may be invalid: what is absent or negative counts as 0.
class Sizes {
 public:
  explicit Sizes(const Call& call) : call_(call) {}

  double number(std::string_view name) const {
    const auto* value = find<int64_t>(name);
    return value == nullptr ? 0 : product_of({*value});
  }
  double extent(std::string_view name, int64_t axis) const {
    const auto* tensor = find<Tensor>(name);
    return tensor == nullptr || axis >= tensor->rank() ? 0 : product_of({tensor->extent(axis)});
  }
  double size(std::string_view name) const {
    const auto* tensor = find<Tensor>(name);
    return tensor == nullptr ? 0 : product_of(tensor->shape());
  }
  double inputs() const {
    double total = 0;
    for (const Argument& argument : call_.args) total += size(argument.name);
    return total;
  }

 private:
  template <class T>
  const T* find(std::string_view name) const {
    const auto found = std::ranges::find(call_.args, name, &Argument::name);
    return found == call_.args.end() ? nullptr : std::get_if<T>(&found->value);
  }

  const Call& call_;
};

// With an empty axis, the result may be far larger than the input.
Expansion of_reduction(const Call& call) {
  Shape kept = call.tensor("x").shape();
  const IntList dims = call.has("dims") ? call.get<IntList>("dims") : IntList{};
  const int64_t rank = std::ssize(kept);
  for (const int64_t dim : dims) {
    if (dim >= -rank && dim < rank) kept[(dim + rank) % rank] = 1;
  }
  const double results = dims.empty() ? 1 : product_of(kept);
  return {results, results};
}

// Beside a knot either cell is right, so the judge bounds a row for each choice of cells. This
// counts them for the coarsest arithmetic that a contract allows: two roundings to 8 bits.
double rows_of_cells(const Call& call) {
  const Tensor& pseudo = call.tensor("pseudo");
  const Tensor& sizes = call.tensor("kernel_size");
  const Tensor& is_open = call.tensor("is_open_spline");
  if (pseudo.rank() != 2 || pseudo.size() == 0 || sizes.size() != pseudo.extent(1) ||
      is_open.size() != sizes.size()) {
    return 0;
  }
  const double degree = Sizes(call).number("degree");
  double rows = 0;
  for (int64_t flat = 0; flat < pseudo.size();) {
    double choices = 1;
    for (int64_t axis = 0; axis < sizes.size(); ++axis) {
      const double scaled = pseudo.real(flat++) * (sizes.real(axis) - degree * is_open.real(axis));
      const double error = std::min(scaled * 0x1p-6, 1.0);
      const double knots = std::floor(scaled + error) - std::ceil(scaled - error) + 1;
      if (knots > 0) choices *= 1 + knots;
    }
    rows += choices;
  }
  return rows;
}

Expansion of_spline(const Call& call) {
  const Sizes sizes(call);
  const double edges = sizes.extent("pseudo", 0) + sizes.extent("weight_index", 0);
  const double dimensions = sizes.extent("pseudo", 1);
  // Past these the call is refused anyway.
  const double slots =
      std::pow(std::min(sizes.number("degree"), 3.0) + 1, std::min(dimensions, 16.0));
  const double taps = dimensions == 0 ? sizes.size("weight_index") : edges * slots;
  const double in = std::max(sizes.extent("weight", 1), sizes.extent("x", 1));
  const double out = std::max(sizes.extent("weight", 2), sizes.extent("grad_out", 1));
  double bounded = taps;
  if (call.op == "spline_basis") bounded = rows_of_cells(call) * slots;
  if (call.op.ends_with("_backward")) bounded = rows_of_cells(call) * slots * dimensions;

  double results = sizes.inputs();  // the gradients of all of them
  if (call.op == "spline_basis") results = 2 * taps;
  if (call.op == "spline_weighting") results = edges * out;
  if (call.op == "spline_weighting_backward_x") results = edges * in;
  if (call.op == "spline_weighting_backward_weight")
    results = sizes.number("num_weights") * in * out;
  if (call.op == "spline_conv") results = sizes.extent("x", 0) * out;
  return {results, std::max({sizes.inputs(), results, bounded, edges * (in + out)})};
}

Expansion of_samples(double count) { return {.results = count, .samples = count}; }

Expansion of_epoch(const Sizes& sizes) {
  const double parts = sizes.number("num_parts");
  const double batches = std::ceil(parts / std::max(sizes.number("batch_size"), 1.0));
  // Beside its attributes a node has a label, a graph and a mask, and an edge two ends and a mask.
  const double batch = sizes.number("num_nodes") * (sizes.extent("x", 1) + 3) +
                       sizes.number("num_edges") * (sizes.extent("edge_attr", 1) + 3);
  // A law runs a layer of the reference on each batch.
  return {batches * batch + parts, sizes.number("num_nodes") + sizes.number("num_edges")};
}

Expansion of_model(const Call& call) {
  // Two bytes of a model can parse into a message of some hundreds.
  Expansion expansion{0, Sizes(call).size("model")};
  if (expansion.judged * MemoryBudget::kBytesPerJudged > MemoryBudget::kLimitBytes)
    return expansion;
  try {
    const OnnxRun run = onnx_run_of(call);
    const Forms forms = forms_of(run.model);
    for (const OnnxNode& node : run.model.nodes) {
      const double size = product_of(forms.at(node.output).shape);
      if (std::ranges::count(run.model.outputs, node.output) == 0) expansion.results += size;
      if (!node.is_random()) expansion.judged = std::max(expansion.judged, size);
    }
    for (const std::string& name : run.model.outputs) {
      expansion.samples += static_cast<double>(run.runs) * product_of(forms.at(name).shape);
    }
    expansion.results += expansion.samples;
  } catch (const InvalidInput&) {  // has no results
  } catch (const UserError&) {     // is refused when it is judged
  }
  return expansion;
}

// It allocates nothing of that size, and takes an invalid call too.
Expansion expansion_of(const Call& call) {
  const Sizes sizes(call);
  if (call.op.starts_with("reduce_")) return of_reduction(call);
  if (call.op.starts_with("spline_")) return of_spline(call);
  if (call.op == "cluster_epoch") return of_epoch(sizes);
  if (call.op == "onnx_run") return of_model(call);
  if (call.op == "random_uniform") return of_samples(product_of(call.get<IntList>("shape")));
  if (call.op == "random_uniform_like") return of_samples(sizes.inputs());
  if (call.op == "partition_graph") {
    return {sizes.number("num_nodes"), (sizes.number("num_nodes") + sizes.inputs()) / 4};
  }
  return {sizes.inputs(), sizes.inputs()};
}

}  // namespace

void MemoryBudget::add_stored(int64_t elements) {
  held_bytes_ += kBytesPerHeld * static_cast<double>(elements);
}

void MemoryBudget::add_judged(const Call& call) {
  const auto [results, judged, samples] = expansion_of(call);
  held_bytes_ += kBytesPerHeld * results + kBytesPerSample * samples;
  passing_bytes_ = std::max(passing_bytes_, kBytesPerJudged * judged);
}

void MemoryBudget::add_unjudged(const Call& call) {
  passing_bytes_ = std::max(passing_bytes_, kBytesPerHeld * expansion_of(call).results);
}

}  // namespace opconform
