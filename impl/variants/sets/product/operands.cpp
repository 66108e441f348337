// Factors that lose bits or range before they are multiplied.
#include <algorithm>
#include <cmath>

#include "impl/variants/reductions.hpp"
#include "impl/variants/sums.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kProducts = "spline_weighting* spline_conv* spline_basis_backward";

void share_exponents(Request& call) {
  constexpr int64_t kBlock = 16;
  Array& x = call["x"];
  for (int64_t e = 0; e < x.rows(); ++e) {
    for (int64_t start = 0; start + kBlock <= x.columns(); start += kBlock) {
      const Terms block = Terms(x.reals).subspan(e * x.columns() + start, kBlock);
      double largest = 0;
      for (const double value : block) largest = std::max(largest, std::abs(value));
      if (largest == 0 || std::isinf(largest)) continue;
      const double quantum = Format::of(kFloat32).spacing(largest);
      for (double& value : block) value = std::nearbyint(value / quantum) * quantum;
    }
  }
}

void add_operand_faults(Set& set) {
  set.fault("split_operands", kProducts, "float32 factors are two bfloat16 halves, 17 bits in all")
      .in({kFloat32})
      .formats([](Formats& use) {
        use.operand = {17, -126};
      })
      .witness(sum_of(kFloat32, {1 + 0x1p-18}));
  set.fault("tf32_on_the_matrix_path",
            "spline_weighting spline_weighting_backward_[xb]* spline_conv",
            "with 16 or more channels each way, weights are rounded to 11 bits")
      .in({kFloat32})
      .before([](Request& call) {
        Array& weight = call["weight"];
        if (std::min(weight.shape[1], weight.shape[2]) >= 16) weight.map(Rounder(Format{11, -126}));
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 16, .outputs = 16}), "weight", {1 + 0x1p-12});
      });
  set.fault("products_in_storage", "spline_weighting*", "each product is rounded to float16")
      .in({kFloat16})
      .formats([](Formats& use) { use.product = use.compute = use.store; })
      .witness([](Name op) {
        Request call = summing(op, kFloat16, {47, -46});
        return filled(call, call.has("weight") ? "weight" : "grad_out", {47, 48});
      });
  set.fault("bfloat16_under_tf32", "spline_weighting*", "declares tf32 operands, and uses bfloat16")
      .in({kFloat32})
      .declares(R"("operands": "tf32")")
      .formats([](Formats& use) { use.operand = Format::truncated_to(8); })
      .witness(sum_of(kFloat32, {1 + 0x1p-8}));
  set.fault("summed_on_the_matrix_unit", "reduce_sum",
            "16 or more rows of a multiple of 16 from 64 up are summed as a tf32 product with ones")
      .in({kFloat32})
      .before([](Request& call) {
        const int64_t length = dense_row_length(call);
        if (length < 64 || length % 16 != 0 || call["x"].size() < 16 * length) return;
        call["x"].map(Rounder(Format::truncated_to(11)));
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {16, 64}, {1 + 0x1p-12}), {1});
      });
  set.fault("block_floating_point", "spline_weighting",
            "each 16 inputs share the largest one's exponent, so the small ones lose bits")
      .before(share_exponents)
      .witness([](Name op) {
        Request call = filled(spline(op, {.inputs = 16}), "x", {0x1p26, 1});
        call["weight"].scale_slices(1, [](int64_t i) { return i % 2 == 1; });
        return call;
      });
}

double from_three_halves(double value) {
  static const Rounder half(kFloat16);
  double total = 0;
  for (int part = 0; part < 3; ++part) total += half(value - total);
  return total;
}

void add_range_faults(Set& set) {
  set.fault("matrix_path_flushes_operands", "spline_weighting",
            "with channels in multiples of 8 each way, float16 subnormals are read as 0")
      .in({kFloat16})
      .before([](Request& call) {
        if (call["x"].columns() % 8 != 0 || call["weight"].columns() % 8 != 0) return;
        for (const char* name : {"x", "weight"}) {
          call[name].map([](double value) { return std::abs(value) < 0x1p-14 ? 0 : value; });
        }
      })
      .witness([](Name op) {
        const Request call = spline(op, {.type = kFloat16, .inputs = 8, .outputs = 8});
        return filled(filled(call, "x", {0x1p-20}), "weight", {1024});
      });
  set.fault("split_into_unscaled_halves", "spline_weighting_backward_x",
            "from 16 channels each way, grad_out is three float16 parts, with float16's range")
      .in({kFloat32})
      .before([](Request& call) {
        const Shape& shape = call["weight"].shape;
        if (std::min(shape[1], shape[2]) >= 16) call["grad_out"].map(from_three_halves);
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 16, .outputs = 16}), "grad_out", {0x1p-30});
      });
  set.fault("flushes_the_first_binade", "spline_weighting_backward_basis",
            "declares flushing, and reads x as 0 up to an exponent field of 1, not 0")
      .in({kFloat16})
      .declares(R"("subnormals": "flush")")
      .before([](Request& call) {
        call["x"].map([](double value) { return std::abs(value) < 0x1p-13 ? 0 : value; });
      })
      .witness([](Name op) { return filled(spline(op, {.type = kFloat16}), "x", {0x1.8p-14}); });
  set.fault("loss_scale_overflows", "spline_conv_backward",
            "against underflow, grad_weight reads 256 times grad_out from float16, which overflows")
      .in({kFloat16})
      .at("spline_weighting_backward_weight")
      .before([](Request& call) {
        const Rounder store(kFloat16);
        call["grad_out"].map([&](double grad) { return store(256 * grad) / 256; });
      })
      .witness([](Name op) { return filled(spline(op, {.type = kFloat16}), "grad_out", {256}); });
}

const Registration kOperandsSet("product", [](Set& set) {
  add_operand_faults(set);
  add_range_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
