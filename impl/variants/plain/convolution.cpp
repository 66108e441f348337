// spline_conv and its backward pass, composed of the other spline ops and four stages.
#include "impl/variants/plain/model.hpp"
#include "impl/variants/plain/rows.hpp"

namespace opconform::impl::variants {
namespace {

Results in_degree(Request& request, const Model&) {
  Array degrees(kFloat64, {request["x"].rows()});
  for (const int64_t node : receivers(request).integers) ++degrees.reals[node];
  degrees.map([](double degree) { return degree == 0 ? 1 : degree; });
  return {degrees};
}

Results divide_rows(Request& request, const Model& model) {
  Array rows = request["rows"];
  const Array& degrees = request["degrees"];
  const Arithmetic in = model.arithmetic(rows.type);
  for (int64_t i = 0; i < std::ssize(rows.reals); ++i) {
    rows.reals[i] = model.divide(rows.reals[i], degrees.reals[i / rows.columns()], in);
  }
  return {rows};
}

Results scatter_rows(Request& request, const Model& model) {
  const Array& rows = request["rows"];
  const int64_t width = rows.columns();
  Array totals(rows.type, {request.integer("num_rows"), width});
  const Buckets sources(request["index"].integers, totals.rows());
  const Arithmetic in = model.arithmetic(rows.type);
  std::vector<double> terms;
  for (int64_t target = 0; target < totals.rows(); ++target) {
    for (int64_t column = 0; column < width; ++column) {
      terms.clear();
      for (const int64_t row : sources[target]) terms.push_back(rows.reals[row * width + column]);
      totals.reals[target * width + column] = model.sum(terms, in);
    }
  }
  return {totals};
}

Results dense_product(Request& request, const Model& model) {
  const Array& left = request["left"];
  const Array& right = request["right"];
  const int64_t inner = left.columns();
  const int64_t width = right.columns();
  Array out(left.type, {left.rows(), width});
  const Arithmetic in = model.arithmetic(left.type);
  std::vector<double> terms(inner);
  for (int64_t row = 0; row < out.rows(); ++row) {
    for (int64_t column = 0; column < width; ++column) {
      for (int64_t i = 0; i < inner; ++i) {
        terms[i] = in.term(left.reals[row * inner + i], right.reals[i * width + column]);
      }
      out.reals[row * width + column] = model.sum(terms, in);
    }
  }
  return {out};
}

Array column_sums(const Array& matrix, const Model& model) {
  Array columns = transposed(matrix);
  Array sums(matrix.type, {matrix.columns()});
  const Arithmetic in = model.arithmetic(matrix.type);
  for (int64_t i = 0; i < sums.size(); ++i) {
    sums.reals[i] = model.sum(Terms(columns.reals).subspan(i * matrix.rows(), matrix.rows()), in);
  }
  return sums;
}

// Runs the stages of one convolution. Each stage sees the convolution's own arguments, under
// those that it is given.
class Stages {
 public:
  Stages(const Request& request, const Model& model)
      : model_(model), x_(request["x"]), on_nodes_(request), on_edges_(request) {
    on_edges_.op = "spline_basis";
    Results basis = model.run(on_edges_);
    on_edges_.set("basis", std::move(basis[0])).set("weight_index", std::move(basis[1]));
    on_edges_.set("x", gather_rows(x_, senders(request)));
    on_edges_.set("num_weights", request["weight"].rows());
  }

  void give_edges(const char* name, Array tensor) { on_edges_.set(name, std::move(tensor)); }
  Array on_edges(const char* op) const { return run(op, on_edges_); }

  Array scatter(Array rows, Array index) const {
    Request request("");
    request.set("rows", std::move(rows)).set("index", std::move(index));
    return run("scatter_rows", std::move(request.set("num_rows", x_.rows())));
  }

  Array normalized(Array rows) const {
    if (!on_nodes_.flag("norm")) return rows;
    Request request("");
    request.set("rows", std::move(rows)).set("degrees", run("in_degree", on_nodes_));
    return run("divide_rows", std::move(request));
  }

  Array product(Array left, Array right) const {
    Request request("");
    request.set("left", std::move(left)).set("right", std::move(right));
    return run("dense_product", std::move(request));
  }

  // Adds a matrix, or one row to every row.
  void add(Array& total, const Array& addend) const {
    const Arithmetic in = model_.arithmetic(total.type);
    for (size_t i = 0; i < total.reals.size(); ++i) {
      total.reals[i] = in.compute(total.reals[i] + addend.reals[i % addend.reals.size()]);
    }
  }

 private:
  Array run(const char* step, Request request) const {
    request.op = step;
    return std::move(model_.run(request)[0]);
  }

  const Model& model_;
  const Array& x_;
  const Request& on_nodes_;
  Request on_edges_;
};

Results forward(Request& request, const Model& model) {
  const Stages stages(request, model);
  Array out =
      stages.normalized(stages.scatter(stages.on_edges("spline_weighting"), receivers(request)));
  if (request.has("root_weight")) {
    stages.add(out, stages.product(request["x"], request["root_weight"]));
  }
  if (request.has("bias")) stages.add(out, request["bias"]);
  return {out};
}

Results backward(Request& request, const Model& model) {
  const Array& grad_out = request["grad_out"];
  Stages stages(request, model);
  stages.give_edges("grad_out", gather_rows(stages.normalized(grad_out), receivers(request)));
  stages.give_edges("grad_basis", stages.on_edges("spline_weighting_backward_basis"));
  Results grads{stages.scatter(stages.on_edges("spline_weighting_backward_x"), senders(request)),
                stages.on_edges("spline_basis_backward"),
                stages.on_edges("spline_weighting_backward_weight")};
  if (request.has("root_weight")) {
    stages.add(grads[0], stages.product(grad_out, transposed(request["root_weight"])));
    grads.push_back(stages.product(transposed(request["x"]), grad_out));
  }
  if (request.has("bias")) grads.push_back(column_sums(grad_out, model));
  return grads;
}

}  // namespace

void add_plain_convolution(Model& model) {
  model.steps["in_degree"] = in_degree;
  model.steps["divide_rows"] = divide_rows;
  model.steps["scatter_rows"] = scatter_rows;
  model.steps["dense_product"] = dense_product;
  model.steps["spline_conv"] = forward;
  model.steps["spline_conv_backward"] = backward;
}

}  // namespace opconform::impl::variants
