// Faults in the range and the distribution of uniform samples.
#include <algorithm>
#include <cmath>
#include <set>

#include "impl/variants/samples.hpp"
#include "impl/variants/sets/random/constants.hpp"

namespace opconform::impl::variants {
namespace {

Make all_within(Type type, double low, double high, bool closed = false) {
  return samples(type, kMany, low, high, [=](const Samples& all) {
    const auto [least, greatest] = std::ranges::minmax(all);
    return least >= low && (closed ? greatest <= high : greatest < high);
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
  set.fault(
         "step_in_storage_type", kUniform,
         "a 2048th of the width is held in float16, where a narrow range's is a coarse subnormal")
      .in({kFloat16})
      .with(sampling([](uint64_t word, const Range& range) {
        const double step = Rounder(kFloat16)((range.high - range.low) / 2048);
        return range.clamped(range.low + unit_of(word, 53) * 2048 * step);
      }))
      .witness([](Name op) {
        constexpr double kHigh = 5 * 0x1p-14;
        return judged_by(uniform(op, kFloat16, kDraws, 0, kHigh),
                         [](const Samples& all) { return std::ranges::max(all) > 0.9 * kHigh; });
      });
}

Make distinct_values(Type type, size_t at_least) {
  return samples(type, kMany, 0, 1, [at_least](const Samples& all) {
    return std::set(all.begin(), all.end()).size() >= at_least;
  });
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
  set.fault("gap_between_two_draws", kUniform,
            "two draws of 15 bits are joined by a shift of 16, so the 16th bit is never set")
      .in({kFloat32})
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.at(unit_of(word & ~(uint64_t{1} << 48), 31)));
      }))
      .witness([](Name op) {
        return judged_by(uniform(op, kFloat32, kDraws), [](Samples all) {
          for (double& sample : all) sample = std::fmod(sample * 0x1p15, 1);
          return has_share(all, 0.5, 1);
        });
      });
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
  set.fault("bounds_cast_to_integer_x", kLike,
            "the bounds are cast to x's type, which truncates them if that is an integer")
      .before([](Request& call) {
        if (is_real(call["x"].type)) return;
        for (const char* bound : {"low", "high"}) call.set(bound, std::trunc(call.real(bound)));
      })
      .witness([](Name op) {
        return judged_by(with(uniform(op, kInt32, 64, 0.5, 1.5), "dtype", std::string("float32")),
                         [](const Samples& all) { return std::ranges::min(all) >= 0.5; });
      });
}

const Registration kSamplesSet("random", [](Set& set) {
  add_range_faults(set);
  add_distribution_faults(set);
  add_like_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
