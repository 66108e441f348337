// The third set's random faults: bits that are saved, reused or never drawn.
#include <memory>
#include <numeric>

#include "impl/variants/samples.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kUniform = "random_uniform";
constexpr const char* kLike = "random_uniform_like";
constexpr int64_t kDraws = 8192;

Witness judged_by(const Request& call, const std::function<bool(const Samples&)>& is_right) {
  return {{call}, [is_right](Calls calls) { return is_right(calls[0][0].reals); }};
}

void split_a_congruential_word(uint64_t seed, Words words) {
  auto state = static_cast<uint32_t>(mix(seed + 1));
  for (size_t i = 0; i < words.size(); ++i) {
    if (i % 2 == 0) state = state * 1664525 + 1013904223;
    words[i] = uint64_t{i % 2 == 0 ? state >> 16 : state & 0xffff} << 48;
  }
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

void add_generator_faults(Set& set) {
  set.fault("low_half_of_a_congruential_word", kUniform,
            "a 32-bit LCG step makes two float16 samples, and the second has a period of 65,536")
      .in({kFloat16})
      .with(generating(split_a_congruential_word))
      .witness([](Name op) {
        constexpr int64_t kPeriod = 1 << 17;
        return judged_by(uniform(op, kFloat16, kPeriod + kDraws),
                         [](const Samples& all) { return are_independent(all, all, kPeriod); });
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

void add_mapping_faults(Set& set) {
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
}

void add_like_faults(Set& set) {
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

const Registration kRegistration("third", [](Set& set) {
  add_generator_faults(set);
  add_mapping_faults(set);
  add_like_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
