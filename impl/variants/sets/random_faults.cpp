// Faults in the range, the distribution, the stream and the seed of uniform samples.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "impl/variants/samples.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kBoth = "random_*";
constexpr const char* kUniform = "random_uniform";
constexpr const char* kLike = "random_uniform_like";
constexpr int64_t kMany = 1 << 17;

// Word i of the stream is the plain stream's word `source(i)`, which is no later.
std::function<void(Model&)> reusing(size_t (*source)(size_t)) {
  return [source](Model& model) {
    model.generate = [source, plain = model.generate](uint64_t seed, Words words) {
      plain(seed, words);
      for (size_t i = 0; i < words.size(); ++i) words[i] = words[source(i)];
    };
  };
}

using Make = std::function<Witness(Name)>;

// The test gets one call's samples.
Make samples(Type type, int64_t count, double low, double high,
             const std::function<bool(const Samples&)>& is_right) {
  return [=](Name op) {
    return Witness({uniform(op, type, count, low, high)},
                   [=](const std::vector<Results>& calls) { return is_right(calls[0][0].reals); });
  };
}

Make all_within(Type type, double low, double high, bool closed = false) {
  return samples(type, kMany, low, high, [=](const Samples& all) {
    const auto [least, greatest] = std::ranges::minmax(all);
    return least >= low && (closed ? greatest <= high : greatest < high);
  });
}

Make independent_at(size_t lag) {
  return samples(kFloat32, kMany, 0, 1,
                 [lag](const Samples& all) { return are_independent(all, all, lag); });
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

Make distinct_values(Type type, size_t at_least) {
  return samples(type, kMany, 0, 1, [at_least](const Samples& all) {
    return std::set(all.begin(), all.end()).size() >= at_least;
  });
}

void add_range_faults(Set& set) {
  const auto unclamped = sampling([](uint64_t word, const Range& range) {
    return std::max(range.at(unit_of(word, 24)), range.first);
  });
  set.fault("rounds_up_to_high", kBoth, "a sample is rounded to 16 bits after the map to the range")
      .in({kFloat16, kBFloat16})
      .with(unclamped)
      .witness(all_within(kFloat16, 0, 1));
  set.fault("float32_rounds_up_to_high", kBoth, "low + u (high - low) is left to round")
      .in({kFloat32})
      .with(unclamped)
      .witness(all_within(kFloat32, 1024, 1025));
  set.fault("scale_and_offset_rounded", kBoth,
            "a closed range is held as a float16 width and middle")
      .in({kFloat16})
      .declares(R"("uniform_interval": "closed")")
      .with(sampling([](uint64_t word, const Range& range) {
        const Rounder round(range.type);
        const double centred = round(unit_of(word, 16) + 0x1p-17 - 0.5);
        return round(centred * round(range.high - range.low)) + round(range.at(0.5));
      }))
      .witness(all_within(kFloat16, 0x1.1a4p-3, 0x1.8p-1, true));
  set.fault("width_overflows", kUniform, "high - low is formed in the result's type")
      .in({kFloat16, kFloat32})
      .with(sampling([](uint64_t word, const Range& range) {
        const double width = Rounder(range.type)(range.high - range.low);
        return std::isinf(width) ? width : range.clamped(range.at(unit_of(word, 53)));
      }))
      .witness(all_within(kFloat16, -60000, 60000));
  set.fault("bounds_in_float32", kUniform, "float64 bounds pass through float32")
      .in({kFloat64})
      .with(sampling([](uint64_t word, const Range& range) {
        const Rounder round(kFloat32);
        return std::lerp(round(range.low), round(range.high), unit_of(word, 53));
      }))
      .witness(all_within(kFloat64, 1 + 0x1p-30, 1 + 0x1p-22));
  set.fault("high_taken_for_width", kBoth, "the map is low + u high, clamped")
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.low + unit_of(word, 53) * range.high);
      }))
      .witness(samples(kFloat32, kMany, -1, 1,
                       [](const Samples& all) { return std::ranges::max(all) > 0.9; }));
}

void add_distribution_faults(Set& set) {
  set.fault("fifteen_bits", kBoth, "a float32 sample has 15 random bits")
      .in({kFloat32})
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.at(unit_of(word, 15)));
      }))
      .witness(distinct_values(kFloat32, 100000));
  set.fault("float64_from_float32", kUniform, "a float64 sample has 24 random bits")
      .in({kFloat64})
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.at(unit_of(word, 24)));
      }))
      .witness(distinct_values(kFloat64, kMany - 20));
  set.fault("modulo_bias", kBoth, "28 bits are reduced modulo 10^7")
      .in({kFloat32})
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.at(static_cast<double>((word >> 36) % 10000000) * 1e-7));
      }))
      .witness(samples(kFloat32, 16 * kMany, 0, 1,
                       [](const Samples& all) { return has_share(all, 0.85, 1); }));
  set.fault("stops_short_of_high", kUniform, "samples are scaled by 0.999 to keep them below high")
      .in({kFloat32})
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.at(0.999 * unit_of(word, 53)));
      }))
      .witness(samples(kFloat32, kMany, 0, 1,
                       [](const Samples& all) { return has_share(all, 0.999, 1); }));
  set.fault("vector_tail_not_drawn", kBoth, "past 64 samples, those after the last whole 4 are low")
      .with([](Model& model) {
        model.generate = [plain = model.generate](uint64_t seed, Words words) {
          plain(seed, words.size() > 64 ? words.first(words.size() / 4 * 4) : words);
        };
      })
      .witness(samples(kFloat32, 67, 0, 1, [](const Samples& all) { return all.back() > 0; }));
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
}

void add_like_faults(Set& set) {
  set.fault("dtype_discarded", kLike, "the result has x's type")
      .before([](Request& call) { call.erase("dtype"); })
      .witness([](Name op) {
        return Witness(
            {with(uniform(op, kFloat32, 4), "dtype", std::string("float16"))},
            [](const std::vector<Results>& calls) { return calls[0][0].type == kFloat16; });
      });
  set.fault("x_times_zero", kLike, "the shape comes from adding 0 x, so a NaN in x shows")
      .after([](const Request& call, Results& out) {
        const Samples& x = call["x"].reals;
        for (size_t i = 0; i < x.size(); ++i) out[0].reals[i] += 0 * x[i];
      })
      .witness([](Name op) {
        return Witness({filled(uniform(op, kFloat32, 1), "x", {NAN})},
                       [](const std::vector<Results>& calls) { return calls[0][0].reals[0] >= 0; });
      });
  set.fault("drawn_in_the_type_of_x", kLike, "samples have the precision of a float16 x")
      .in({kFloat32})
      .after([](const Request& call, Results& out) {
        if (call["x"].type != kFloat16) return;
        const double low = call.real("low");
        const double high = call.real("high");
        out[0].map([&](double sample) {
          const double coarse = round_to(kFloat16, sample);
          return coarse >= low && coarse < high ? coarse : sample;
        });
      })
      .witness([](Name op) {
        Witness witness = distinct_values(kFloat16, 100000)(op);
        witness.calls[0].set("dtype", std::string("float32"));
        return witness;
      });
}

const Registration kRegistration("core", [](Set& set) {
  add_range_faults(set);
  add_distribution_faults(set);
  add_stream_faults(set);
  add_seed_faults(set);
  add_like_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
