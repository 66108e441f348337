// Faulty and correct ways to lower a model and to seed its nodes.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "impl/variants/samples.hpp"
#include "impl/variants/sets/onnx/constants.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kOp = "onnx_run";
constexpr const char* kLike = "RandomUniformLike";
using Node = onnx::NodeProto;

std::string text_of(const Array& bytes) { return {bytes.integers.begin(), bytes.integers.end()}; }

void edit_nodes(Request& call, const std::function<void(Node&)>& edit) {
  onnx::ModelProto model;
  require(model.ParseFromString(text_of(call["model"])), "the model does not parse");
  for (Node& node : *model.mutable_graph()->mutable_node()) edit(node);
  call.set("model", bytes_of(model.SerializeAsString()));
}

// Returns whether the node had it.
bool remove_attribute(Node& node, const std::string& name) {
  auto& attributes = *node.mutable_attribute();
  const auto found = std::find_if(attributes.begin(), attributes.end(),
                                  [&](const auto& attribute) { return attribute.name() == name; });
  if (found == attributes.end()) return false;
  attributes.erase(found);
  return true;
}

void add_attribute(Node& node, const std::string& name, double value) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  const bool is_integer = name == "dtype" || name == "keepdims";
  attribute.set_name(name);
  attribute.set_type(is_integer ? onnx::AttributeProto::INT : onnx::AttributeProto::FLOAT);
  is_integer ? attribute.set_i(static_cast<int64_t>(value))
             : attribute.set_f(static_cast<float>(value));
}

std::function<void(Request&)> dropping(const std::string& attribute, const std::string& op_types) {
  return [=](Request& call) {
    edit_nodes(call, [&](Node& node) {
      if (node.op_type().starts_with(op_types)) remove_attribute(node, attribute);
    });
  };
}

// A model of `count` like nodes, each of which reads x and is an output.
Request session(const std::string& op_type, int count = 1,
                const std::map<std::string, double>& attributes = {}, uint64_t seed = 1) {
  onnx::ModelProto model;
  model.set_ir_version(7);
  model.add_opset_import()->set_version(11);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.add_input()->set_name("x");
  auto& input = *graph.mutable_input(0)->mutable_type()->mutable_tensor_type();
  input.set_elem_type(onnx::TensorProto::FLOAT);
  input.mutable_shape()->add_dim()->set_dim_value(kDraws);
  for (int i = 0; i < count; ++i) {
    Node& node = *graph.add_node();
    node.set_op_type(op_type);
    node.add_input("x");
    node.add_output("out" + std::to_string(i));
    for (const auto& [name, value] : attributes) add_attribute(node, name, value);
    graph.add_output()->set_name(node.output(0));
  }
  Request call(kOp);
  call.set("model", bytes_of(model.SerializeAsString())).set("x", pattern(kFloat32, {kDraws}));
  return call.set("seed", seed).set("runs", int64_t{1});
}

bool first_two_are_independent(Calls calls) {
  return are_independent(calls[0][0].reals, calls.back()[calls.size() == 1 ? 1 : 0].reals);
}

bool sessions_agree(Calls calls) { return calls[0][0].reals == calls[1][0].reals; }

Variant& fault(Set& set, const char* name, const char* description) {
  return set.fault(name, kOp, description).in({kFloat32});
}

// Node n of a session draws from a multiplicative generator that starts at the seed plus n.
void seed_nodes_in_a_row(Model& model) {
  const auto next = std::make_shared<uint64_t>();
  model.admit = [next](Request& call) {
    if (call.op == kOp) *next = mix(call.seed() + 1);
  };
  model.generate = [next](uint64_t, Words words) {
    uint64_t state = ++*next % 0x7ffffffe + 1;
    for (uint64_t& word : words) word = (state = state * 48271 % 0x7fffffff) << 33;
  };
}

void add_seeding_faults(Set& set) {
  fault(set, "every_run_alike", "random nodes are folded into constants")
      .around([](Request& call, const Variant::Plain& plain) {
        Results out = plain(call);
        const size_t each = (out.size() - 1) / call.integer("runs");
        for (size_t i = each; i + 1 < out.size(); ++i) out[i] = out[i - each];
        return out;
      })
      .witness([](Name) {
        return Witness({with(session(kLike), "runs", int64_t{2})}, first_two_are_independent);
      });
  fault(set, "nodes_share_a_stream", "every random node starts from the session's seed")
      .before([](Request& call) {
        edit_nodes(call, [seed = unit_of(mix(call.seed()), 24)](Node& node) {
          Node copy = node;
          const bool is_seeded = remove_attribute(copy, "seed");
          if (node.op_type().starts_with("Random") && !is_seeded) add_attribute(node, "seed", seed);
        });
      })
      .witness([](Name) { return Witness({session(kLike, 2)}, first_two_are_independent); });
  fault(set, "nodes_seeded_in_a_row", "nodes get consecutive seeds of a multiplicative generator")
      .with(seed_nodes_in_a_row)
      .witness([](Name) {
        return Witness({session(kLike, 3)}, [](Calls calls) {
          const auto last = [&](int node) { return calls[0][node].reals.back(); };
          return std::abs(std::remainder(last(0) - 2 * last(1) + last(2), 1)) > 1e-5;
        });
      });
  fault(set, "session_seed_ignored", "each session seeds itself")
      .before(seeded_with([](uint64_t) { return noise(); }))
      .witness([](Name) {
        return Witness({session(kLike), session(kLike)}, sessions_agree);
      });
  fault(set, "session_seed_in_32_bits", "the seed's upper word is dropped")
      .before(seeded_with([](uint64_t seed) { return seed & 0xffffffff; }))
      .witness([](Name) {
        return Witness({session(kLike), session(kLike, 1, {}, 0x100000001)},
                       first_two_are_independent);
      });
  fault(set, "seed_attribute_ignored", "a node with a seed draws from the session's")
      .before(dropping("seed", "Random"))
      .witness([](Name) {
        return Witness({session(kLike, 1, {{"seed", 0}}, 1), session(kLike, 1, {{"seed", 0}}, 2)},
                       sessions_agree);
      });
}

void add_lowering_faults(Set& set) {
  fault(set, "dtype_discarded", "a lowered RandomUniformLike has its input's type")
      .before(dropping("dtype", kLike))
      .witness([](Name) {
        return session(kLike, 1, {{"dtype", onnx::TensorProto::FLOAT16}});
      });
  fault(set, "low_discarded", "a lowered RandomUniformLike starts from 0")
      .before(dropping("low", kLike))
      .witness([](Name) {
        return Witness({session(kLike, 1, {{"low", 0.5}})},
                       [](Calls calls) { return std::ranges::min(calls[0][0].reals) >= 0.5; });
      });
  fault(set, "like_not_lowered", "RandomUniformLike stays in the lowered graph")
      .after([](const Request& call, Results& out) {
        if (text_of(call["model"]).find(kLike) == std::string::npos) return;
        std::string lowered = text_of(out.back());
        out.back() = bytes_of(lowered.insert(lowered.find("RandomUniform ") + 13, "Like"));
      })
      .witness([](Name) {
        return Witness({session(kLike)}, [](Calls calls) {
          return calls[0].size() == 1 || text_of(calls[0][1]).find(kLike) == std::string::npos;
        });
      });
  fault(set, "keepdims_ignored", "every reduction keeps its axes")
      .before(dropping("keepdims", "Reduce"))
      .witness([](Name) {
        return session("ReduceSum", 1, {{"keepdims", 0}});
      });
  fault(set, "maximum_drops_nan", "ReduceMax drops a NaN unless it comes first")
      .with([](Model& model) {
        model.maximum = [](Terms values) { return *std::ranges::max_element(values); };
      })
      .witness([](Name) {
        return filled(session("ReduceMax"), "x", {1, NAN});
      });
}

void as_popart(Model& model) { model.dialect = OnnxDialect::kPopart; }

void add_dialects(Set& set) {
  constexpr const char* kPopart = R"("onnx": "popart")";
  set.correct("popart_dialect", kOp, "refuses what PopART refuses")
      .in({kFloat32})
      .declares(kPopart)
      .with(as_popart);
  fault(set, "seed_attribute_not_refused", "declares PopART's dialect, and drops a seed attribute")
      .declares(kPopart)
      .with(as_popart)
      .before(dropping("seed", "Random"))
      .witness([](Name) {
        // This contract demands a refusal, so every answer is wrong.
        return session(kLike, 1, {{"seed", 1}});
      });
}

const Registration kLoweringSet("onnx", [](Set& set) {
  add_seeding_faults(set);
  add_lowering_faults(set);
  add_dialects(set);
});

}  // namespace
}  // namespace opconform::impl::variants
