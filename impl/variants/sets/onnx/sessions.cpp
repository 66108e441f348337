// Faults in the streams of a session's runs, and in fusing its random nodes.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <memory>

#include "impl/variants/samples.hpp"
#include "impl/variants/sets/onnx/constants.hpp"

namespace opconform::impl::variants {
namespace {

// A model whose outputs are `nodes` RandomUniform nodes.
Request draws(int nodes, int64_t runs) {
  onnx::ModelProto model;
  model.set_ir_version(7);
  model.add_opset_import()->set_version(11);
  for (int i = 0; i < nodes; ++i) {
    onnx::NodeProto& node = *model.mutable_graph()->add_node();
    node.set_op_type("RandomUniform");
    node.add_output("draw" + std::to_string(i));
    onnx::AttributeProto& shape = *node.add_attribute();
    shape.set_name("shape");
    shape.set_type(onnx::AttributeProto::INTS);
    shape.add_ints(kDraws);
    model.mutable_graph()->add_output()->set_name(node.output(0));
  }
  const std::string text = model.SerializeAsString();
  Array bytes(kUInt8, {std::ssize(text)});
  std::ranges::transform(text, bytes.integers.begin(), [](unsigned char byte) { return byte; });
  return Request("onnx_run").set("model", bytes).set("seed", uint64_t{1}).set("runs", runs);
}

// For each random node in order, whether it has a seed of its own.
std::vector<bool> own_seeds(const Request& call) {
  const Shape& bytes = call["model"].integers;
  onnx::ModelProto model;
  require(model.ParseFromString({bytes.begin(), bytes.end()}), "the model does not parse");
  std::vector<bool> seeded;
  for (const onnx::NodeProto& node : model.graph().node()) {
    if (!node.op_type().starts_with("Random")) continue;
    seeded.push_back(std::any_of(node.attribute().begin(), node.attribute().end(),
                                 [](const auto& attribute) { return attribute.name() == "seed"; }));
  }
  return seeded;
}

void key_streams_by_node_plus_run(Model& model) {
  struct Session {
    std::vector<bool> seeded;
    uint64_t key = 0;
    uint64_t launches = 0;
  };
  model.admit = [session = std::make_shared<Session>()](Request& call) {
    if (call.op == "onnx_run") *session = {own_seeds(call), mix(call.seed() + 1)};
    if (call.op != "random_uniform") return;
    const uint64_t node = session->launches % session->seeded.size();
    const uint64_t run = session->launches++ / session->seeded.size();
    if (!session->seeded[node]) call.set("seed", session->key + node + run);
  };
}

std::function<Witness(Name)> independent_results(int nodes, int64_t runs, int first, int second) {
  return [=](Name) {
    return Witness({draws(nodes, runs)}, [=](Calls calls) {
      return are_independent(calls[0][first].reals, calls[0][second].reals);
    });
  };
}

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

void add_session_faults(Set& set) {
  set.fault("stream_is_node_plus_run", "onnx_run",
            "a stream is keyed by node + run, so a node repeats the next node's last run")
      .in({kFloat32})
      .with(key_streams_by_node_plus_run)
      .witness(independent_results(2, 2, 1, 2));
  set.fault("ring_of_16_seeds", "onnx_run", "a session prepares seeds for 16 runs, and goes round")
      .in({kFloat32})
      .after([](const Request& call, Results& out) {
        const size_t period = 16 * ((out.size() - 1) / call.integer("runs"));
        for (size_t i = period; i + 1 < out.size(); ++i) out[i] = out[i - period];
      })
      .witness(independent_results(1, 17, 0, 16));
  set.fault("random_node_recomputed", "onnx_run",
            "fusion copies a random node into its second reduction, which then draws afresh")
      .in({kFloat32})
      .with(redraw_for_later_readers)
      .witness(draw_with_two_readers);
}

const Registration kSessionsSet("onnx", add_session_faults);

}  // namespace
}  // namespace opconform::impl::variants
