// Faults in the independence of uniform samples, and in their seeds.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "impl/variants/samples.hpp"
#include "impl/variants/sets/random/constants.hpp"

namespace opconform::impl::variants {
namespace {

constexpr size_t kThreadShare = 32768;

// Word i of the stream is the plain stream's word `source(i)`, which is no later.
std::function<void(Model&)> reusing(size_t (*source)(size_t)) {
  return [source](Model& model) {
    model.generate = [source, plain = model.generate](uint64_t seed, Words words) {
      plain(seed, words);
      for (size_t i = 0; i < words.size(); ++i) words[i] = words[source(i)];
    };
  };
}

Make independent_at(size_t lag) {
  return samples(kFloat32, kMany, 0, 1,
                 [lag](const Samples& all) { return are_independent(all, all, lag); });
}

void split_a_congruential_word(uint64_t seed, Words words) {
  auto state = static_cast<uint32_t>(mix(seed + 1));
  for (size_t i = 0; i < words.size(); ++i) {
    if (i % 2 == 0) state = state * 1664525 + 1013904223;
    words[i] = uint64_t{i % 2 == 0 ? state >> 16 : state & 0xffff} << 48;
  }
}

void reuse_signs(const Request& call, Results& out) {
  const double high = call.real("high");
  if (call.real("low") != -high) return;
  const Rounder round(out[0].type);
  Samples& all = out[0].reals;
  for (size_t i = 0; i < all.size(); ++i) {
    const bool can_mirror = round(std::abs(all[i])) < high;
    if (i % 64 >= 32 && can_mirror) all[i] = std::copysign(all[i], all[i - 32]);
  }
}

void repeat_on_rejection(Model& model) {
  const auto previous = std::make_shared<double>();
  model.admit = [previous](Request&) { *previous = INFINITY; };
  model.sample = [previous](uint64_t word, const Range& range) {
    const double sample = Rounder(range.type)(range.at(unit_of(word, 53)));
    return *previous = range.clamped(sample > range.last ? *previous : sample);
  };
}

// For samples of two values, whether neighbours are equal as often as chance makes them.
bool repeats_by_chance(const Samples& all) {
  const auto count = static_cast<double>(all.size());
  const double share = static_cast<double>(std::ranges::count(all, all[0])) / count;
  const double repeats = std::inner_product(all.begin() + 1, all.end(), all.begin(), 0.0,
                                            std::plus<>(), std::equal_to<>());
  return std::abs(repeats / count - share * share - (1 - share) * (1 - share)) < 0.03;
}

void add_stream_faults(Set& set) {
  set.fault("counter_in_16_bits", kBoth, "the stream repeats after 65,536 samples")
      .with(reusing([](size_t i) { return i & 0xffff; }))
      .witness(independent_at(65536));
  set.fault("tiles_share_a_stream", kBoth, "each tile of 1536 samples starts the stream again")
      .with(reusing([](size_t i) { return i % 1536; }))
      .witness(independent_at(1536));
  set.fault("two_lanes_share_a_state", kUniform, "the last of 16 lanes copies its neighbour")
      .with(reusing([](size_t i) { return i % 16 == 15 ? i - 1 : i; }))
      .witness(independent_at(1));
  set.fault("words_overlap", kBoth, "a sample's bits are the last one's, shifted by four")
      .with(generating([](uint64_t seed, Words words) {
        uint64_t window = mix(seed + 1);
        for (uint64_t counter = window; uint64_t & word : words)
          word = window = window << 4 | mix(++counter) >> 60;
      }))
      .witness(independent_at(1));
  set.fault("evenly_spread", kUniform, "the counter is multiplied by a constant and not mixed")
      .with(generating([](uint64_t seed, Words words) {
        for (uint64_t counter = mix(seed + 1); uint64_t & word : words)
          word = counter += 0x9e3779b97f4a7c15;
      }))
      .witness(independent_at(1));
  set.fault("randu", kUniform, "the generator is RANDU, whose triples lie in 15 planes")
      .in({kFloat32})
      .with(generating([](uint64_t seed, Words words) {
        for (uint64_t state = (mix(seed + 1) | 1) << 33; uint64_t & word : words)
          word = state *= 65539;
      }))
      .witness(samples(kFloat32, 3, 0, 1, [](const Samples& u) {
        return std::abs(std::remainder(9 * u[0] - 6 * u[1] + u[2], 1)) > 1e-5;
      }));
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
  set.fault("low_half_of_a_congruential_word", kUniform,
            "a 32-bit LCG step makes two float16 samples, and the second has a period of 65,536")
      .in({kFloat16})
      .with(generating(split_a_congruential_word))
      .witness([](Name op) {
        constexpr int64_t kPeriod = 1 << 17;
        return judged_by(uniform(op, kFloat16, kPeriod + kDraws),
                         [](const Samples& all) { return are_independent(all, all, kPeriod); });
      });
  set.fault("sign_bits_used_twice", kUniform,
            "a symmetric range takes 64 signs from one word, by a shift that wraps at 32")
      .after(reuse_signs)
      .witness([](Name op) {
        return judged_by(uniform(op, kFloat32, kDraws, -1, 1), [](Samples all) {
          for (double& sample : all) sample = (sample + 1) / 2;
          return are_independent(all, all, 32);
        });
      });
  set.fault("rejected_sample_repeats", kUniform,
            "a sample that rounds to high is skipped, and the register still holds the one before")
      .with(repeat_on_rejection)
      .witness([](Name op) {
        return judged_by(uniform(op, kFloat16, 8 * kDraws, 1024, 1026), repeats_by_chance);
      });
  set.fault("broadcast_layout_inherited", kLike,
            "samples are drawn in x's layout, so they repeat along a broadcast axis")
      .declares(R"("strided": true)")
      .after([](const Request& call, Results& out) {
        const Shape& strides = call["x"].strides;
        for (int64_t axis = 0; axis < std::ssize(strides); ++axis) {
          if (strides[axis] == 0) out[0].move_slices(axis, [](int64_t) { return 0; });
        }
      })
      .witness([](Name op) {
        Array x(kFloat32, {2, kDraws});
        x.strides = {0, 1};
        return judged_by(uniform(op, kFloat32, 1).set("x", x),
                         [](const Samples& all) { return are_independent(all, all, kDraws); });
      });
}

Make independent_seeds(uint64_t first, uint64_t second, size_t lag = 0) {
  return [=](Name op) {
    return Witness(
        {uniform(op, kFloat32, 8192, 0, 1, first), uniform(op, kFloat32, 8192, 0, 1, second)},
        [lag](const std::vector<Results>& calls) {
          return are_independent(calls[1][0].reals, calls[0][0].reals, lag);
        });
  };
}

Make repeats_with_seed(uint64_t seed) {
  return [seed](Name op) {
    return Witness(
        std::vector(2, uniform(op, kFloat32, 64, 0, 1, seed)),
        [](const std::vector<Results>& calls) { return calls[0][0].reals == calls[1][0].reals; });
  };
}

void seed_threads_in_a_row(Model& model) {
  model.generate = [plain = model.generate](uint64_t seed, Words words) {
    for (size_t start = 0; start < words.size(); start += kThreadShare) {
      plain(seed++, words.subspan(start, std::min(kThreadShare, words.size() - start)));
    }
  };
}

void keep_spare_words(Model& model) {
  model.generate = [plain = model.generate, spare = std::vector<uint64_t>()](uint64_t seed,
                                                                             Words words) mutable {
    const size_t held = spare.size();
    if (held < words.size()) spare.resize(held + (words.size() - held + 3) / 4 * 4);
    plain(seed, Words(spare).subspan(held));
    std::copy_n(spare.begin(), words.size(), words.begin());
    spare.erase(spare.begin(), spare.begin() + std::ssize(words));
  };
}

void add_seed_faults(Set& set) {
  set.fault("seed_ignored", kBoth, "every seed gives one stream")
      .before(seeded_with([](uint64_t) { return uint64_t{42}; }))
      .witness(independent_seeds(1, 2));
  set.fault("seed_zero_is_the_clock", kBoth, "a seed of 0 counts as none")
      .before(seeded_with([](uint64_t seed) { return seed == 0 ? noise() : seed; }))
      .witness(repeats_with_seed(0));
  set.fault("seed_zero_is_one", kUniform, "a seed of 0 is replaced by 1")
      .before(seeded_with([](uint64_t seed) { return std::max<uint64_t>(seed, 1); }))
      .witness(independent_seeds(0, 1));
  set.fault("seed_in_32_bits", kBoth, "the seed's upper half is dropped")
      .before(seeded_with([](uint64_t seed) { return seed & 0xffffffff; }))
      .witness(independent_seeds(1, 0x100000001));
  set.fault("seed_sign_dropped", kUniform, "the seed's top bit is dropped")
      .before(seeded_with([](uint64_t seed) { return seed << 1 >> 1; }))
      .witness(independent_seeds(1, 0x8000000000000001));
  set.fault("seed_through_float32", kUniform,
            "declares 32 seed bits, and passes the seed as a float")
      .declares(R"("seed_bits": 32)")
      .before(seeded_with([](uint64_t seed) {
        return static_cast<uint64_t>(static_cast<float>(seed & 0xffffffff));
      }))
      .witness(independent_seeds(1 << 30, (1 << 30) + 1));
  set.fault("seed_is_an_offset", kBoth, "the next seed gives the same stream, one sample on")
      .with(generating([](uint64_t seed, Words words) {
        for (uint64_t& word : words) word = mix(++seed * 0x9e3779b97f4a7c15);
      }))
      .witness(independent_seeds(1, 2, 1));
  set.fault("seed_multiplies", kUniform, "a multiplicative generator starts from the raw seed")
      .with(generating([](uint64_t seed, Words words) {
        uint64_t state = std::max<uint64_t>(seed % 0x7fffffff, 1);
        for (uint64_t& word : words) word = (state = state * 48271 % 0x7fffffff) << 33;
      }))
      .witness(independent_seeds(1, 2));
  set.fault("reseeds_only_on_change", kBoth, "the same seed again continues the stream")
      .before([last = uint64_t{0}, calls = uint64_t{0}](Request& call) mutable {
        calls = std::exchange(last, call.seed()) == call.seed() ? calls + 1 : 0;
        call.set("seed", call.seed() + (calls << 40));
      })
      .witness(repeats_with_seed(7));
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
  set.fault("last_seed_wraps_to_zero_state", kUniform,
            "1 is added to keep a xorshift state from 0, where the greatest seed then sticks")
      .with([](Model& model) {
        model.generate = [plain = model.generate](uint64_t seed, Words words) {
          plain(seed, words);
          if (seed + 1 == 0) std::ranges::fill(words, 0);
        };
      })
      .witness([](Name op) {
        return judged_by(uniform(op, kFloat32, kDraws, 0, 1, UINT64_MAX),
                         [](const Samples& all) { return has_share(all, 0.5, 1); });
      });
  set.fault("spare_words_survive_seeding", kUniform,
            "words come in fours, and those that one call leaves over start the next")
      .with(keep_spare_words)
      .witness([](Name op) {
        return Witness(std::vector(2, uniform(op, kFloat32, 5)),
                       [](Calls calls) { return calls[0][0].reals == calls[1][0].reals; });
      });
}

const Registration kStreamsSet("random", [](Set& set) {
  add_stream_faults(set);
  add_seed_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
