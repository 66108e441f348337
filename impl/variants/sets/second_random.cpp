// The second set's random faults: streams that meet across seeds, slices, nodes and runs.
#include <onnx/onnx_pb.h>

#include <memory>

#include "impl/variants/samples.hpp"

namespace opconform::impl::variants {
namespace {

constexpr int64_t kDraws = 4096;
constexpr size_t kThreadShare = 32768;

void seed_threads_in_a_row(Model& model) {
  model.generate = [plain = model.generate](uint64_t seed, Words words) {
    for (size_t start = 0; start < words.size(); start += kThreadShare) {
      plain(seed++, words.subspan(start, std::min(kThreadShare, words.size() - start)));
    }
  };
}

void add_stream_faults(Set& set) {
  set.fault("seed_halves_folded", "random_uniform", "the key is the xor of the seed's two halves")
      .before(seeded_with([](uint64_t seed) { return (seed ^ seed >> 32) & 0xffffffff; }))
      .witness([](Name op) {
        return Witness(
            {uniform(op, kFloat32, kDraws), uniform(op, kFloat32, kDraws, 0, 1, 0x100000000)},
            [](Calls calls) { return are_independent(calls[0][0].reals, calls[1][0].reals); });
      });
  set.fault("threads_seeded_in_a_row", "random_uniform",
            "thread t draws 32,768 samples from seed + t, which the next seed draws again")
      .with(seed_threads_in_a_row)
      .witness([](Name op) {
        constexpr int64_t kCount = kThreadShare + kDraws;
        return Witness({uniform(op, kFloat32, kCount), uniform(op, kFloat32, kCount, 0, 1, 2)},
                       [](Calls calls) {
                         return are_independent(calls[1][0].reals, calls[0][0].reals, kThreadShare);
                       });
      });
  set.fault("batch_axis_not_counted", "random_uniform_like",
            "from rank 3 and 1024 samples a slice, the counter leaves out the first axis")
      .after([](const Request&, Results& out) {
        Array& samples = out[0];
        if (samples.rank() < 3 || samples.size() < 1024 * samples.rows()) return;
        samples.move_slices(0, [](int64_t) { return 0; });
      })
      .witness([](Name op) {
        return Witness({uniform(op, kFloat32, 1).set("x", Array(kFloat32, {2, 32, 32}))},
                       [](Calls calls) {
                         return are_independent(calls[0][0].reals, calls[0][0].reals, 1024);
                       });
      });
}

// One less in the bits of a negative number is one step toward zero, and so upward.
double stepping_bits_down(uint64_t word, const Range& range) {
  const double sample = Rounder(range.type)(range.at(unit_of(word, 53)));
  if (sample < range.high || range.high >= 0 || range.low == range.high) {
    return range.clamped(sample);
  }
  return sample + Format::of(range.type).spacing(std::nextafter(sample, 0));
}

void add_range_faults(Set& set) {
  set.fault("negative_high_stepped_up", "random_uniform",
            "a sample that rounds to high has 1 taken from its bits, which raises a negative one")
      .with(sampling(stepping_bits_down))
      .witness([](Name op) {
        return Witness({uniform(op, kFloat16, 16 * kDraws, -2, -1)},
                       [](Calls calls) { return std::ranges::max(calls[0][0].reals) < -1; });
      });
  set.fault("offset_cached_by_width", "random_uniform_like",
            "the map to the range is uploaded only when its width or type changes")
      .before([type = kBool, low = 0.0, high = 0.0](Request& call) mutable {
        const Type wanted = call.dtype(call["x"].type);
        if (wanted != type || call.real("high") - call.real("low") != high - low) {
          type = wanted;
          low = call.real("low");
          high = call.real("high");
        }
        call.set("low", low).set("high", high);
      })
      .witness([](Name op) {
        return Witness({uniform(op, kFloat32, 8, 0, 1), uniform(op, kFloat32, 8, 1, 2)},
                       [](Calls calls) { return std::ranges::min(calls[1][0].reals) >= 1; });
      });
}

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
}

const Registration kRegistration("second", [](Set& set) {
  add_stream_faults(set);
  add_range_faults(set);
  add_session_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
