#include "impl/ipu_model/random.hpp"

#include <algorithm>
#include <cmath>

#include "impl/ipu_model/float_unit.hpp"

namespace opconform::impl::ipu {
namespace {

constexpr int64_t kTiles = 4;
constexpr int64_t kWorkers = 6;
constexpr int kDiscardedDraws = 15;

Xoroshiro128Aox worker_generator(uint64_t seed, uint32_t tile, uint32_t worker) {
  constexpr uint64_t kModifier = 0x55555555;
  Xoroshiro128Aox generator{seed, kModifier << 32 | ((16 * tile) ^ 0xaaaaaaa0) | worker};
  for (int draw = 0; draw < kDiscardedDraws; ++draw) generator.next();
  return generator;
}

// The least value of the type that is not below `bound`.
double round_up(Type type, double bound) {
  const bool half = type == Type::kFloat16;
  const int exponent = std::max(std::ilogb(bound), half ? -14 : -126) - (half ? 10 : 23);
  return std::ldexp(std::ceil(std::ldexp(bound, -exponent)), exponent);
}

// Takes a field of random bits to s in [-1/2, 1/2], then to s * scale + offset in two roundings.
class Pipeline {
 public:
  Pipeline(Type type, double low, double high)
      : type_(type), least_(round_up(type, low)), greatest_(-round_up(type, -high)) {
    require(std::isfinite(round_to(type, low)) && std::isfinite(round_to(type, high)),
            "low and high must be finite in the result's type");
    require(least_ <= greatest_, "no value of the result's type lies in [low, high]");
    low = static_cast<float>(low);
    high = static_cast<float>(high);
    auto scale = static_cast<float>(-round_up(Type::kFloat32, low - high));  // toward zero
    require(std::isfinite(scale), "high - low is past the largest float32");
    const auto offset = static_cast<float>(low + scale / 2);
    if (type == Type::kFloat32 && (offset - scale / 2 < low || offset + scale / 2 > high)) {
      scale = std::nextafter(std::nextafter(scale, 0.F), 0.F);
    }
    // A scale that overflows float16 would put samples outside the range, so it stays wide.
    scale_ = std::isfinite(round(scale)) ? round(scale) : scale;
    offset_ = round(offset);
  }

  int field_bits() const { return 8 * static_cast<int>(size_of(type_)); }

  double sample(uint64_t field) const {
    const double centred = round(std::ldexp(static_cast<double>(field) + 0.5, -field_bits()) - 0.5);
    // The device does not clamp. The model does, since leaving the range is a fault.
    return std::clamp(round(round(centred * scale_) + offset_), least_, greatest_);
  }

 private:
  double round(double exact) const {
    return type_ == Type::kFloat16 ? round_to(type_, exact) : FloatUnit::to_single(exact);
  }

  Type type_;
  double least_;
  double greatest_;
  double scale_ = 0;
  double offset_ = 0;
};

// Each tile holds a run of 64-bit slots, which its workers fill in turn, a draw to a slot.
void fill_uniform(Call& call, Type type, const Shape& shape) {
  require_device_type(type);
  require(is_real(type), "the result's type must be floating-point");
  const Pipeline pipeline(type, call.real("low"), call.real("high"));
  const uint64_t seed = call.unsigned_integer("seed");
  const View out = call.output(type, shape);

  const int bits = pipeline.field_bits();
  const int64_t per_slot = 64 / bits;
  const int64_t slots_per_tile = (out.size() + per_slot * kTiles - 1) / (per_slot * kTiles);
  std::vector<double> samples(kTiles * slots_per_tile * per_slot);
  for (int tile = 0; tile < kTiles; ++tile) {
    for (int worker = 0; worker < kWorkers; ++worker) {
      Xoroshiro128Aox generator = worker_generator(seed, tile, worker);
      for (int64_t slot = worker; slot < slots_per_tile; slot += kWorkers) {
        uint64_t draw = generator.next();
        for (int64_t field = 0; field < per_slot; ++field, draw >>= bits) {
          samples[(tile * slots_per_tile + slot) * per_slot + field] =
              pipeline.sample(draw % (uint64_t{1} << bits));
        }
      }
    }
  }
  out.assign(std::span<const double>(samples).first(out.size()));
}

}  // namespace

void add_random_ops(Backend& backend) {
  backend.ops["random_uniform"] = [](Call& call) {
    fill_uniform(call, type_named(call.string("dtype")), call.list("shape"));
  };
  backend.ops["random_uniform_like"] = [](Call& call) {
    const View x = call.tensor("x");
    fill_uniform(call, call.has("dtype") ? type_named(call.string("dtype")) : x.type, x.shape);
  };
}

}  // namespace opconform::impl::ipu
