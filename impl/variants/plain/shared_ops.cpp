// The cluster ops, onnx_run and graph, on the code that the shipped backends share. That validates.
#include "impl/cluster/ops.hpp"
#include "impl/graph/ops.hpp"
#include "impl/onnx/ops.hpp"
#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants {
namespace {

Results run_cluster_op(Request& request, const Model&) {
  Backend backend;
  add_cluster_ops(backend);
  return run_on(backend, request);
}

// The graph's nodes run on the model's own steps, so a variant can change them there.
Backend backend_of(const Model& model) {
  Backend backend;
  for (const auto& [op, validator] : model.validators) {
    backend.ops[op] = [&model](Call& call) {
      Request node(call);
      deliver(model.answer(node), call);
    };
  }
  return backend;
}

Results run_onnx(Request& request, const Model& model) {
  Backend backend = backend_of(model);
  add_onnx_ops(backend, model.dialect);
  return run_on(backend, request);
}

Results run_graph(Request& request, const Model& model) {
  Backend backend = backend_of(model);
  add_graph_op(backend);
  return run_on(backend, request);
}

}  // namespace

void add_shared_ops(Model& model) {
  model.steps["partition_graph"] = run_cluster_op;
  model.steps["cluster_epoch"] = run_cluster_op;
  model.steps["onnx_run"] = run_onnx;
  model.steps["graph"] = run_graph;
  for (const char* op : {"partition_graph", "cluster_epoch", "onnx_run", "graph"}) {
    model.validators[op] = [](const Request&) {};
  }
}

}  // namespace opconform::impl::variants
