#include "properties/reduction/conversion.hpp"

#include <algorithm>
#include <cmath>

namespace opconform::reduction {
namespace {

class Conversion {
 public:
  Conversion(DType from, DType to, bool optional, const Contract& contract)
      : to_(to),
        optional_(optional),
        directed_(contract.rounding != Contract::Rounding::kNearest),
        keeps_infinity_(from == to || contract.overflow == Contract::Overflow::kInfinity),
        flush_below_(std::max(flush_threshold(from, contract), flush_threshold(to, contract))) {}

  void operator()(Doubt& doubt, auto term) const {
    const auto as_double = static_cast<double>(term);
    const bool is_exact = std::abs(as_double) < 0x1p53 && round_to(to_, as_double) == as_double;
    if (term == 0 || std::isnan(term) || (is_exact && std::abs(as_double) >= flush_below_)) return;
    add(doubt, term);
  }

 private:
  void add(Doubt& doubt, Wide value) const {
    const auto as_double = static_cast<double>(value);
    const double nearest =
        as_double == value ? round_to(to_, as_double) : round_to(to_, value, Direction::kNearest);
    Wide furthest = 0;
    const auto admit = [&](Wide other) {
      if (other != nearest) furthest = std::max(furthest, std::abs(other - nearest));
    };
    if (directed_) {
      admit(round_to(to_, value, Direction::kDown));
      admit(round_to(to_, value, Direction::kUp));
    }
    // Libraries reach a narrow type by way of float64, of float32, or of both.
    admit(round_to(to_, as_double));
    if (to_ != DType::kFloat64) {
      admit(round_to(to_, double{static_cast<float>(value)}));
      admit(round_to(to_, double{static_cast<float>(as_double)}));
    }
    if (optional_) admit(value);
    if (std::abs(value) < flush_below_) admit(0);

    if (std::isinf(furthest) || (std::isinf(nearest) && !keeps_infinity_)) {
      (value > 0 ? doubt.upward : doubt.downward) = true;
    } else {
      doubt.spread += furthest;
      doubt.revived += nearest == 0 && furthest > 0 ? 1 : 0;
    }
  }

  DType to_;
  bool optional_;
  bool directed_;
  bool keeps_infinity_;
  double flush_below_;
};

}  // namespace

std::vector<Doubt> doubts_of(const Reduction& reduction, DType real, bool optional,
                             const Contract& contract) {
  const DType input = reduction.x->dtype();
  // Every real type holds every byte.
  if (size_of(input) == 1 || (input == real && !contract.flushes(real))) return {};
  return fold_exactly(*reduction.x, reduction.grouping, Doubt{},
                      Conversion(input, real, optional, contract));
}

double flush_threshold(DType dtype, const Contract& contract) {
  return is_real(dtype) && contract.flushes(dtype) ? format_of(dtype).smallest_normal : 0;
}

}  // namespace opconform::reduction
