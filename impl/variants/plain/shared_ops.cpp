// The cluster ops and onnx_run, on the kernels that cpu and ipu-model share. Those validate.
#include "impl/cluster/ops.hpp"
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
Results run_onnx(Request& request, const Model& model) {
  Backend backend;
  for (const std::string& op : ops_matching("random_* reduce_*")) {
    backend.ops[op] = [&model](Call& call) {
      Request node(call);
      deliver(model.answer(node), call);
    };
  }
  add_onnx_ops(backend, model.dialect);
  return run_on(backend, request);
}

}  // namespace

void add_shared_ops(Model& model) {
  model.steps["partition_graph"] = run_cluster_op;
  model.steps["cluster_epoch"] = run_cluster_op;
  model.steps["onnx_run"] = run_onnx;
  for (const char* op : {"partition_graph", "cluster_epoch", "onnx_run"}) {
    model.validators[op] = [](const Request&) {};
  }
}

}  // namespace opconform::impl::variants
