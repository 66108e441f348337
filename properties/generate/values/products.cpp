#include "properties/generate/values/products.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "reference/enclosure/arithmetic.hpp"

namespace opconform::builder {
namespace {

using enum Factors;

// Where terms are lost, the likeliest first: at the tail, and on both sides of each tile's seam.
std::vector<int64_t> landmarks_in(int64_t extent) {
  std::vector<int64_t> positions{extent - 1, extent - 2};
  for (auto seam = static_cast<int64_t>(std::bit_floor<uint64_t>(extent - 1)); seam > 0;
       seam /= 2) {
    positions.insert(positions.end(), {seam, seam - 1});
  }
  return positions;
}

// The most indices in one row that point at one target.
int64_t multiplicity(const Tensor& indices, int64_t targets) {
  int64_t most = 1;
  std::vector<int64_t> counts;
  const std::vector<int64_t> values = indices.integers();
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % indices.shape().back() == 0) counts.assign(targets, 0);
    most = std::max(most, ++counts[values[i]]);
  }
  return most;
}

struct Factor {
  // Calls visit(value, position) for each element, with its position along the axis.
  template <class Visitor>
  bool along(char letter, Visitor visit) {
    const int64_t axis = axis_of(letter);
    if (axis < 0) return false;
    const int64_t stride = row_major_strides(tensor->shape())[axis];
    const int64_t extent = tensor->extent(axis);
    for (int64_t flat = 0; flat < std::ssize(values);) {
      for (int64_t position = 0; position < extent; ++position) {
        for (int64_t i = 0; i < stride; ++i) visit(values[flat++], position);
      }
    }
    return true;
  }
  int64_t axis_of(char letter) const {
    const std::string axes = input->axes_at(tensor->rank());
    const auto at = static_cast<int64_t>(axes.find(letter));
    const auto [first, count] = variadic_axes(axes, tensor->rank());
    return at < first ? at : at == first ? -1 : at + count - 1;
  }
  void scale(int64_t exponent) {
    for (double& value : values) value = shifted(value, static_cast<int>(exponent));
  }

  const Input* input;
  Tensor* tensor;
  std::vector<double> values;
};

class Painter {
 public:
  Painter(Draw& draw, const Signature& signature, Call& call, Factors sort)
      : data_(draw.data),
        format_(format_of(draw.setting.dtype)),
        extents_(extents_of(signature, call)),
        sort_(sort) {
    for (const Input* input : factors_of(signature)) {
      if (call.has(input->name)) factors_.push_back({input, &call.tensor(input->name)});
    }
    // A sum runs over the channels of one group.
    if (const Input* groups = signature.in_role(Input::Role::kGroups))
      extents_['C'] /= call.get<int64_t>(groups->name);
    int64_t longest = 0;
    for (char letter : signature.summed) {
      int64_t length = extents_.at(letter);
      // A sum over indices alone is a scatter, whose terms differ by the targets they come from.
      for (const Input& input : signature.inputs) {
        if (input.points_into == 0 || input.axes.back() != letter || !having(letter).empty())
          continue;
        letter = input.points_into;
        length = multiplicity(call.tensor(input.name), extents_.at(letter));
      }
      terms *= static_cast<double>(std::max<int64_t>(length, 1));
      if (length > longest) std::tie(longest, summed_) = std::pair(length, letter);
    }
  }

  void paint(int bits) {
    const double room = std::ldexp(1.0, bits) / terms;
    // A random sum grows as the root of its length, and a lost term must still show in the result.
    const double visible = std::ldexp(2.0, format_.precision) / std::sqrt(terms);
    const double product = sort_ == kCancelling ? room : std::min(room, visible);
    int64_t amplitude = 7;
    while (amplitude > 1 && static_cast<double>(amplitude * amplitude * amplitude) > product)
      --amplitude;
    for (Factor& factor : factors_) fill(factor, amplitude);
    if (factors_.empty()) return;
    if (const std::vector<Factor*> carriers = having(summed_); !carriers.empty()) {
      shape_sum(*data_.pick(carriers), room);
    }
    if (sort_ == kZeros) add_zeros();
    if (sort_ == kTiny || sort_ == kHuge) move_to_an_end();
    if (sort_ == kOverflowing) any_factor().scale(format_.max_exponent - 2);
    if (sort_ == kLeastNormal) any_factor().scale(format_.min_exponent);
    if (sort_ == kUneven) make_uneven();
    if (sort_ == kSpecial) plant_specials();
    for (const Factor& factor : factors_) {
      *factor.tensor =
          Tensor::of_reals(factor.tensor->dtype(), factor.tensor->shape(), factor.values);
    }
  }

  double terms = 1;

 private:
  // Those that have the axis and are always given, so that every term has one of each.
  std::vector<Factor*> having(char letter) {
    std::vector<Factor*> found;
    for (Factor& factor : factors_) {
      if (factor.axis_of(letter) >= 0 && !factor.input->optional) found.push_back(&factor);
    }
    return found;
  }
  Factor& any_factor() { return factors_[data_.integer(0, std::ssize(factors_) - 1)]; }

  void fill(Factor& factor, int64_t amplitude) {
    factor.values.assign(factor.tensor->size(), 0.5 + data_.unit());
    if (sort_ == kEqual) return;
    const bool is_signed = sort_ != kOneSign && sort_ != kCancelling;
    for (double& value : factor.values) {
      value = is_whole(sort_) ? static_cast<double>(data_.integer(1, amplitude))
                              : 0.25 + 1.5 * data_.unit();
      if (is_signed) value *= data_.sign();
    }
  }

  // Thins, flips or scales one factor along the longest sum.
  void shape_sum(Factor& factor, double room) {
    const int64_t extent = extents_.at(summed_);
    // Keeps a float16 result finite.
    if ((sort_ == kOneSign || sort_ == kEqual) && terms > 4096) factor.scale(-6);
    if (sort_ == kCancelling) {
      factor.along(summed_,
                   [&](double& value, int64_t at) { value *= at % extent >= extent / 2 ? -1 : 1; });
    }
    int64_t kept = sort_ == kFewTerms || sort_ == kSharp ? 2 : extent;
    if (is_whole(sort_) && room < 1) {
      kept = std::max<int64_t>(1, std::llround(room * static_cast<double>(extent) / 2));
    }
    if (kept >= extent) return;
    const int64_t stride = row_major_strides(factor.tensor->shape())[factor.axis_of(summed_)];
    const std::vector<int64_t> landmarks = landmarks_in(extent);
    std::vector<double> sparse(factor.values.size());
    // Two terms show a lost bit at any length. Hundreds still show a lost term, wherever it was.
    const auto hundreds =
        std::max<int64_t>(std::llround(1024 * static_cast<double>(extent) / terms), 8);
    for (int64_t fibre = 0; fibre < std::ssize(sparse) / extent; ++fibre) {
      const int64_t start = fibre / stride * stride * extent + fibre % stride;
      const int64_t count =
          sort_ == kSharp && data_.chance(0.5) ? std::min(hundreds, extent) : kept;
      for (int64_t i = 0; i < count; ++i) {
        const bool at_landmark = i < count / 2 && i < std::ssize(landmarks);
        const int64_t at = count == extent ? i
                           : at_landmark   ? landmarks[i]
                                           : data_.position(extent);
        sparse[start + stride * at] = factor.values[start + stride * at];
      }
    }
    factor.values = std::move(sparse);
  }

  char any_axis_of(const Factor& factor) {
    return factor.input->axes[data_.integer(0, std::ssize(factor.input->axes) - 1)];
  }

  // A kernel may skip a zero, or a row or a tile that starts with one or holds nothing else.
  void add_zeros() {
    Factor& factor = any_factor();
    for (double& value : factor.values) value *= data_.chance(0.3) ? 0 : 1;
    const int64_t run = data_.pick({1, 1, 8, 32});
    const int64_t turn = data_.integer(0, 2);
    factor.along(any_axis_of(factor),
                 [&](double& value, int64_t at) { value *= at / run % 3 == turn ? 0 : 1; });
  }

  // Whole values are below 8. Half the time a second factor brings the product back into range.
  void move_to_an_end() {
    const int64_t highest = format_.max_exponent - 3;
    const int64_t subnormal = format_.min_exponent - data_.integer(3, format_.precision - 3);
    const int64_t exponent = sort_ == kHuge ? data_.integer(highest / 2, highest)
                             : data_.chance(0.6)
                                 ? subnormal
                                 : data_.integer(format_.min_exponent, format_.min_exponent / 2);
    Factor& first = any_factor();
    first.scale(exponent);
    Factor& second = any_factor();
    if (&second != &first && data_.chance(0.7)) {
      second.scale(std::min(-exponent - data_.integer(0, 3), highest));
    }
  }

  void make_uneven() {
    const char letter = any_axis_of(any_factor());
    const int reach = std::min(format_.max_exponent / 2, 20);
    const uint64_t seed = data_.bits();
    // The next factor undoes it, so that the term of a small value is as large as any.
    int sign = 1;
    for (Factor& factor : factors_) {
      const auto scale = [&](double& value, int64_t at) {
        value = shifted(value, sign * static_cast<int>(Stream(seed + at).integer(-reach, reach)));
      };
      if (factor.along(letter, scale)) sign = -sign;
    }
  }

  void plant_specials() {
    Factor& factor = any_factor();
    for (int64_t left = data_.integer(1, 2); left > 0 && !factor.values.empty(); --left) {
      // The ends of a row are what a neighbouring row's spare lanes read.
      int64_t flat = 0;
      for (const int64_t extent : factor.tensor->shape())
        flat = flat * extent + data_.position(extent);
      factor.values[flat] = data_.pick<double>({NAN, NAN, INFINITY, -INFINITY});
    }
  }

  Stream& data_;
  const Format& format_;
  Extents extents_;
  const Factors sort_;
  std::vector<Factor> factors_;
  char summed_ = 0;  // the longest sum's axis
};

}  // namespace

void fill_factors(Draw& draw, const Signature& signature, Call& call, const Chosen& chosen,
                  const RangedFiller& fill_ranged) {
  const Arithmetic arithmetic(draw.setting.dtype, draw.setting.contract);
  // This only steers the values: the judge proves exactness from the case.
  const int bits = std::min(arithmetic.multiply.precision, arithmetic.add.precision);
  Painter painter(draw, signature, call, chosen.get<Factors>("values"));
  painter.paint(fill_ranged ? fill_ranged(draw, call, chosen, bits, painter.terms) : bits);
}

}  // namespace opconform::builder
