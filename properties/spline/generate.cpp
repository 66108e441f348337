#include "properties/spline/generate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/spline/structure.hpp"
#include "reference/enclosure/arithmetic.hpp"

namespace opconform::spline {
namespace {

// Where a sum cannot be exact, this many bits' worth of terms keeps its bound below one of them.
constexpr int kBitsOfInexactSum = 10;
// A degree past which only a star's sums need thinning.
constexpr int64_t kOrdinaryDegree = 4;

// Where terms are lost, the likeliest first: at the tail, and on both sides of each tile's seam.
std::vector<int64_t> landmarks_in(int64_t extent) {
  std::vector<int64_t> positions{extent - 1, extent - 2};
  for (auto seam = static_cast<int64_t>(std::bit_floor<uint64_t>(extent - 1)); seam > 0;
       seam /= 2) {
    positions.insert(positions.end(), {seam, seam - 1});
  }
  return positions;
}

class CallBuilder {
 public:
  CallBuilder(Draw& draw, const Sizes& sizes, Values values)
      : data_(draw.data),
        op_(*draw.setting.op),
        dtype_(draw.setting.dtype),
        arithmetic_(dtype_, draw.setting.contract),
        sizes_(sizes),
        values_(values),
        is_conv_(op_.name.starts_with("spline_conv")),
        whole_numbers_(values == Values::kExact || values == Values::kCancelling ||
                       (values == Values::kKnots && data_.chance(0.5))),
        one_sign_(values == Values::kPositive || values == Values::kEqual),
        zeros_(one_sign_ || values == Values::kSparseFull ? 0 : data_.pick({0.0, 0.0, 0.0, 0.3})),
        all_ones_(values == Values::kPositive && data_.chance(0.5)) {
    plan_exactness();
  }

  Call build() {
    Call call{op_.name};
    for (const Parameter& parameter : op_.parameters) {
      call.args.push_back({parameter.name, argument_for(parameter)});
    }
    shape_longest_sum(call);
    return call;
  }

 private:
  // How many terms a sum runs over along one of the op's summed axes.
  int64_t length_of(char letter) const {
    if (letter == 'D') return sizes_['S'];
    if (letter != 'R' && letter != 'T') return sizes_[letter];
    const Topology star = letter == 'R' ? Topology::kStarIn : Topology::kStarOut;
    if (sizes_.topology == star) return sizes_['E'];
    return letter == 'T' ? 1
                         : std::min(sizes_['E'], kOrdinaryDegree * (1 + sizes_['E'] / sizes_['N']));
  }

  // Chooses the fineness of pseudo, the size of the integers and how sparse they must be, so that
  // the sums stay within what the arithmetic holds exactly. The judge proves it for itself.
  void plan_exactness() {
    int bits = std::min(arithmetic_.multiply.precision, arithmetic_.add.precision);
    if (is_conv_) bits = std::min(bits, arithmetic_.store.precision);
    const std::string summed = summed_axes(op_.name);
    longest_ = std::ranges::max(summed, {}, [&](char letter) { return length_of(letter); });
    double load = 1;
    for (const char letter : summed) load *= static_cast<double>(length_of(letter));
    terms_ = load;

    const auto basis_bits = [&] { return sizes_['D'] * (sizes_.degree * (pseudo_bits_ + 1) - 1); };
    while (pseudo_bits_ > 1 && std::log2(load) + static_cast<double>(basis_bits()) > bits - 3)
      --pseudo_bits_;
    const bool has_kernel = !sizes_.kernel_size.empty();
    const bool inexact =
        has_kernel && (sizes_.degree == 3 || basis_bits() > bits - 2 ||
                       (is_conv_ && sizes_.norm && sizes_.topology != Topology::kRegular));
    if (inexact) {
      // In a 16-bit convolution, the storage roundings leave less room still.
      bits = std::min(bits - 4, kBitsOfInexactSum);
    } else if (has_kernel) {
      bits -= static_cast<int>(basis_bits());
    }
    const double room = std::ldexp(1.0, bits) / load;
    // A random sum grows as the root of its length, and a lost term must still show in the result.
    const double visible = std::ldexp(2.0, arithmetic_.store.precision) / std::sqrt(load);
    const double product = values_ == Values::kCancelling ? room : std::min(room, visible);
    while (amplitude_ > 1 && static_cast<double>(amplitude_ * amplitude_ * amplitude_) > product)
      --amplitude_;
    density_ = std::min(room, 1.0);
  }

  Value argument_for(const Parameter& parameter) {
    const std::string& name = parameter.name;
    if (name == "degree") return sizes_.degree;
    if (name == "num_weights") return sizes_['K'];
    if (name == "norm") return sizes_.norm;
    if (name == "kernel_size")
      return Tensor::of_integers(DType::kInt64, {sizes_['D']}, sizes_.kernel_size);
    if (name == "is_open_spline")
      return Tensor::of_integers(DType::kUInt8, {sizes_['D']}, sizes_.is_open);
    if (name == "edge_index") return draw_edge_index(data_, sizes_);
    if (name == "weight_index") return weight_index();
    if (name == "pseudo") return pseudo();
    if ((name == "root_weight" && !sizes_.root) || (name == "bias" && !sizes_.bias)) return None{};
    Shape shape;
    for (const char letter : parameter.axes) shape.push_back(sizes_[letter]);
    Tensor values = factor(shape);
    if (name == "weight" && is_conv_ && one_sign_) halve_odd_weights(values);
    return values;
  }

  // The gradient by pseudo is a difference of neighbouring weights' sums, where equal errors
  // cancel.
  static void halve_odd_weights(Tensor& weight) {
    const int64_t each = weight.extent(1) * weight.extent(2);
    for (int64_t flat = 0; flat < weight.size(); ++flat) {
      if (flat / each % 2 == 1) weight.set_real(flat, weight.real(flat) / 2);
    }
  }

  Tensor weight_index() {
    const Tensor indices = draw_weight_index(data_, sizes_);
    // Sorted, they would give a weight only the edges of one sign.
    return values_ == Values::kCancelling ? indices.take(0, data_.permutation(sizes_['E']))
                                          : indices;
  }

  Tensor pseudo() {
    if (values_ == Values::kKnots) return draw_knot_pseudo(data_, sizes_, dtype_);
    if (values_ == Values::kEqual) return centred_pseudo(data_, sizes_, dtype_);
    if (whole_numbers_) return draw_dyadic_pseudo(data_, sizes_, dtype_, pseudo_bits_);
    return draw_scattered_pseudo(data_, sizes_, dtype_);
  }

  Tensor factor(const Shape& shape) {
    const bool is_signed = !one_sign_ && values_ != Values::kCancelling;
    const bool are_equal = values_ == Values::kEqual;
    std::vector<double> values(element_count(shape), are_equal ? 0.5 + data_.unit() : 1);
    if (all_ones_ || are_equal) return Tensor::of_reals(dtype_, shape, values);
    for (double& value : values) {
      value = whole_numbers_ ? static_cast<double>(data_.integer(1, amplitude_))
                             : 0.25 + 1.5 * data_.unit();
      if (is_signed) value *= data_.sign();
      if (zeros_ > 0 && data_.chance(zeros_)) value = 0;
    }
    return Tensor::of_reals(dtype_, shape, values);
  }

  // Thins, flips or scales the first factor that lies along the longest sum.
  void shape_longest_sum(Call& call) {
    const char letter = longest_ == 'D' ? 'S' : longest_ == 'R' || longest_ == 'T' ? 'N' : longest_;
    for (const Parameter& parameter : op_.parameters) {
      const size_t axis = parameter.axes.find(letter);
      if (parameter.kind != Parameter::Kind::kData || axis == std::string::npos) continue;
      // The edges into a star differ by what their senders hold.
      if (longest_ == 'R' && sizes_.topology == Topology::kStarIn && parameter.name != "x")
        continue;
      Tensor& tensor = call.tensor(parameter.name);
      tensor = reshaped(tensor, static_cast<int64_t>(axis));
      return;
    }
  }

  Tensor reshaped(const Tensor& tensor, int64_t axis) {
    if (tensor.size() == 0) return tensor;
    const int64_t extent = tensor.extent(axis);
    const int64_t stride = row_major_strides(tensor.shape())[axis];
    std::vector<double> values = tensor.reals();
    // Keeps a float16 result finite.
    const double scale = one_sign_ && terms_ > 4096 ? 1.0 / 64 : 1;
    for (int64_t flat = 0; flat < tensor.size(); ++flat) {
      const bool flips = values_ == Values::kCancelling && flat / stride % extent >= extent / 2;
      values[flat] *= flips ? -1 : scale;
    }
    int64_t kept = values_ == Values::kSparseFull ? 2 : extent;
    if (whole_numbers_ && density_ < 1)
      kept = std::max<int64_t>(1, std::llround(density_ * static_cast<double>(extent) / 2));
    if (kept >= extent) return Tensor::of_reals(dtype_, tensor.shape(), values);
    const std::vector<int64_t> landmarks = landmarks_in(extent);
    Tensor sparse(dtype_, tensor.shape());
    for (int64_t fibre = 0; fibre < tensor.size() / extent; ++fibre) {
      const int64_t start = fibre / stride * stride * extent + fibre % stride;
      for (int64_t i = 0; i < kept; ++i) {
        const bool at_landmark = i < kept / 2 && i < std::ssize(landmarks);
        const int64_t flat = start + stride * (at_landmark ? landmarks[i] : data_.position(extent));
        sparse.set_real(flat, values[flat]);
      }
    }
    return sparse;
  }

  Stream& data_;
  const Op& op_;
  DType dtype_;
  Arithmetic arithmetic_;
  const Sizes& sizes_;
  Values values_;
  bool is_conv_;
  bool whole_numbers_;
  bool one_sign_;
  double zeros_;  // the share of each factor
  bool all_ones_;

  char longest_ = 0;
  double terms_ = 1;
  int pseudo_bits_ = 3;
  int64_t amplitude_ = 7;
  double density_ = 1;
};

}  // namespace

Call generate_call(Draw& draw, const Sizes& sizes, Values values) {
  return CallBuilder(draw, sizes, values).build();
}

std::vector<Tensor*> factors_of(Call& call) {
  std::vector<Tensor*> factors;
  for (auto& [name, value] : call.args) {
    auto* tensor = std::get_if<Tensor>(&value);
    if (tensor != nullptr && is_real(tensor->dtype()) && name != "pseudo")
      factors.push_back(tensor);
  }
  return factors;
}

}  // namespace opconform::spline
