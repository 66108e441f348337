// Uniform samples that go wrong in a block, a tail, a conversion or a cached range.
#include <algorithm>

#include "impl/variants/samples.hpp"
#include "impl/variants/sets/blind/paths.hpp"

namespace opconform::impl::variants::blind {
namespace {

constexpr size_t kBlock = 65536;

void seed_blocks_in_turn(Model& model) {
  model.generate = [plain = model.generate](uint64_t seed, Words words) {
    for (size_t start = 0; start < words.size(); start += kBlock) {
      plain(seed++, words.subspan(start, std::min(kBlock, words.size() - start)));
    }
  };
}

struct CachedRange {
  Shape shape;
  Type type = kBool;
  double low = 0;
  double high = 0;
};

Results sample_cached_range(CachedRange& cached, Request& call, const Variant::Plain& plain) {
  const CachedRange own{call.list("shape"), data_type(call), call.real("low"), call.real("high")};
  if (cached.shape != own.shape || cached.type != own.type || cached.low != own.low) cached = own;
  return plain(call.set("high", cached.high));
}

const Registration kRandomSet("blind", [](Set& set) {
  set.fault("block_number_added_to_seed", "random_uniform",
            "each block of 65536 adds its number to the seed, so neighbouring seeds share blocks")
      .with(seed_blocks_in_turn)
      .witness([](Name op) {
        return Witness({uniform(op, kFloat32, 2 * kBlock, 0, 1, 1),
                        uniform(op, kFloat32, 2 * kBlock, 0, 1, 2)},
                       [](Calls calls) {
                         return are_independent(calls[1][0].reals, calls[0][0].reals, kBlock);
                       });
      });

  set.fault("unpaired_half_left_unscaled", "random_uniform",
            "when more than 256 float16 samples are made in pairs, their count is odd and the "
            "range is not [0, 1), the last is left in [0, 1)")
      .in({kFloat16})
      .after([](const Request& call, Results& out) {
        const double width = call.real("high") - call.real("low");
        if (out[0].size() <= 256 || out[0].size() % 2 == 0 || width == 0) return;
        out[0].reals.back() = (out[0].reals.back() - call.real("low")) / width;
      })
      .witness(samples(kFloat16, 257, 2, 3, [](const Samples& all) { return all.back() >= 2; }));

  set.fault("negative_high_not_stepped_below", "random_uniform_like",
            "when the result is float16 and high is negative, the limit is found by decrementing "
            "high's bits, which raises it, so samples round up to high")
      .in({kFloat16})
      .with(sampling([](uint64_t word, const Range& range) {
        const double value = range.at(unit_of(word, 53));
        return range.high < 0 ? std::max(value, range.first) : range.clamped(value);
      }))
      .witness(samples(kFloat16, 65536, -2, -1,
                       [](const Samples& all) { return std::ranges::max(all) < -1; }));

  set.fault("drawn_in_type_of_x", "random_uniform_like",
            "when x is a 16-bit real and dtype is float32, samples are drawn in x's type and "
            "then widened")
      .in({kFloat32})
      .after([](const Request& call, Results& out) {
        const Type narrow = call["x"].type;
        if (narrow != kFloat16 && narrow != kBFloat16) return;
        const double low = call.real("low");
        const double high = call.real("high");
        out[0].map([&](double sample) {
          const double drawn = round_to(narrow, sample);
          return drawn >= low && drawn < high ? drawn : sample;
        });
      })
      .witness([](Name op) {
        Request call = as(uniform(op, kFloat32, 1024), "float32");
        return judged_by(call.set("x", Array(kFloat16, {1024})), [](const Samples& all) {
          return std::ranges::count_if(all, [](double u) { return u == round_to(kFloat16, u); }) <
                 512;
        });
      });

  set.fault("kernel_cached_without_high", "random_uniform",
            "when the last call had the same shape, type and low, but another high, its compiled "
            "kernel is reused with that high")
      .with(remembering("random_uniform", sample_cached_range))
      .witness([](Name op) {
        return Witness({uniform(op, kFloat32, 256, 0, 8), uniform(op, kFloat32, 256, 0, 1)},
                       [](Calls calls) { return std::ranges::max(calls[1][0].reals) <= 1; });
      });
});

}  // namespace
}  // namespace opconform::impl::variants::blind
