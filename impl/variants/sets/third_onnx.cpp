// The third set's fault in fusing a model's random nodes.
#include <onnx/onnx_pb.h>

#include <memory>

#include "impl/variants/samples.hpp"

namespace opconform::impl::variants {
namespace {

constexpr int64_t kDraws = 4096;

// The node's result is also the graph's next output.
onnx::NodeProto& add_node(onnx::ModelProto& model, const char* op_type) {
  onnx::GraphProto& graph = *model.mutable_graph();
  const std::string output = "out" + std::to_string(graph.node_size());
  graph.add_output()->set_name(output);
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(op_type);
  node.add_output(output);
  return node;
}

onnx::NodeProto& add_draw(onnx::ModelProto& model) {
  onnx::NodeProto& node = add_node(model, "RandomUniform");
  onnx::AttributeProto& shape = *node.add_attribute();
  shape.set_name("shape");
  shape.set_type(onnx::AttributeProto::INTS);
  shape.add_ints(kDraws);
  return node;
}

Request one_run(onnx::ModelProto& model) {
  model.set_ir_version(7);
  model.add_opset_import()->set_version(11);
  Request call("onnx_run");
  return call.set("model", bytes_of(model.SerializeAsString()))
      .set("seed", uint64_t{1})
      .set("runs", int64_t{1});
}

void redraw_for_later_readers(Model& model) {
  struct Draw {
    Request call;
    Array samples;
    uint64_t readers = 0;
  };
  const auto draws = std::make_shared<std::vector<Draw>>();
  Step& uniform = model.steps.at("random_uniform");
  uniform = [draws, plain = uniform](Request& call, const Model& self) {
    Results out = plain(call, self);
    out[0].map(Rounder(out[0].type));
    draws->push_back({call, out[0]});
    return out;
  };
  model.admit = [draws](Request& call) {
    if (call.op == "onnx_run") draws->clear();
    if (!call.op.starts_with("reduce_")) return;
    Array& x = call["x"];
    const auto source = std::find_if(draws->rbegin(), draws->rend(), [&](const Draw& draw) {
      const Array& samples = draw.samples;
      return samples.type == x.type && samples.shape == x.shape && samples.reals == x.reals;
    });
    if (source == draws->rend() || ++source->readers == 1) return;
    Request again = with(source->call, "seed", mix(source->call.seed() + source->readers));
    x = Model().answer(again)[0];
  };
}

Witness draw_with_two_readers(Name) {
  onnx::ModelProto model;
  add_draw(model);
  for (const char* op_type : {"ReduceMin", "ReduceMax"}) add_node(model, op_type).add_input("out0");
  return {{one_run(model)},
          [](Calls calls) { return calls[0][2].reals[0] == std::ranges::max(calls[0][0].reals); }};
}

const Registration kRegistration("third", [](Set& set) {
  set.fault("random_node_recomputed", "onnx_run",
            "fusion copies a random node into its second reduction, which then draws afresh")
      .in({kFloat32})
      .with(redraw_for_later_readers)
      .witness(draw_with_two_readers);
});

}  // namespace
}  // namespace opconform::impl::variants
