#include "properties/generate/values/operands.hpp"

#include <algorithm>
#include <cmath>

#include "properties/generate/values/elements.hpp"
#include "properties/generate/values/palettes.hpp"
#include "properties/generate/values/rows.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::builder {

namespace {

using Holds = Input::Holds;
using Role = Input::Role;

constexpr int64_t kMostDistinct = 512;

bool is_parameter(const Input& input) {
  return input.kind == Parameter::Kind::kBytes || input.role == Role::kNamedShape ||
         input.holds == Holds::kParameters || input.holds == Holds::kVariances;
}

template <class Edit>
void edit_reals(Tensor& tensor, Edit edit) {
  std::vector<double> values = tensor.reals();
  std::ranges::transform(values, values.begin(), edit);
  tensor = Tensor::of_reals(tensor.dtype(), tensor.shape(), values);
}

template <class Edit>
void edit_integers(Tensor& tensor, Edit edit) {
  std::vector<int64_t> values = tensor.integers();
  std::ranges::transform(values, values.begin(), edit);
  tensor = Tensor::of_integers(tensor.dtype(), tensor.shape(), values);
}

// Values drawn apart are never equal, one place apart, or multiples of each other.
void relate(Stream& random, Tensor& whole, const Tensor& other) {
  const DType dtype = whole.dtype();
  const Positions positions = broadcast_positions(other.shape(), whole.shape());
  for (int64_t left = std::min<int64_t>(whole.size() / 8 + 1, 64); left > 0; --left) {
    const int64_t flat = random.position(whole.size());
    const int factor = random.pick({1, 1, 1, -1, 2, 3, -7});
    const int step = random.pick({0, 0, 1, -1});
    if (!is_real(dtype)) {
      const uint64_t value = static_cast<uint64_t>(other.integer(positions[flat])) * factor + step;
      whole.set_integer(flat, static_cast<int64_t>(value));
      continue;
    }
    const double value = round_to(dtype, other.real(positions[flat]) * factor);
    whole.set_real(
        flat, step == 0 || !std::isfinite(value) ? value : step * next_above(dtype, step * value));
  }
}

void few_terms(Canvas& canvas) {
  const Tensor palette = random_values(canvas.random, canvas.dtype(), 0, 2);
  for (int round = 0; round < 3; ++round) canvas.plant(palette);
}

// Odd multiples of their last place, high in an integer's range.
double large_factor(Canvas& canvas) {
  if (is_real(canvas.dtype())) return std::abs(signed_real(canvas.random, 2, 2));
  return static_cast<double>(limits_of(canvas.dtype()).second - 2 * canvas.random.integer(0, 4));
}

void large_and_equal(Canvas& canvas) {
  canvas.fill(palette_of(canvas.dtype(), {large_factor(canvas)}));
}

void cancelling_halves(Canvas& canvas) {
  canvas.each([&](auto, int64_t term) {
    return (2 * term < canvas.length() ? 1 : -1) * large_factor(canvas);
  });
}

// Runs of a few short rows, each from a place of its own on. Tensors of one shape that get the same
// seed pair up the same elements throughout, so the judge has few distinct ones to work out.
void fill_with_runs(Tensor& tensor, const Tensor& rows, uint64_t seed) {
  Stream random(seed);
  const int64_t width = size_of(tensor.dtype());
  const int64_t length = rows.extent(1);
  // From the tail back, which so is that of a row.
  for (int64_t end = tensor.size(), run = length; end > 0;
       run = random.integer(length / 2, length)) {
    run = std::min(run, end);
    const int64_t last = random.integer(0, rows.extent(0) - 1) * length +
                         (end == tensor.size() ? length : random.integer(run, length));
    end -= run;
    std::copy_n(rows.bytes().begin() + (last - run) * width, run * width,
                tensor.bytes().begin() + end * width);
  }
}

void fill_data(Draw& draw, const Signature& signature, Call& call, const Input& input, DType result,
               Filler fill, bool mixed) {
  Tensor& tensor = call.tensor(input.name);
  const Shape shape = tensor.shape();
  std::vector<bool> folded(shape.size());
  if (const Input* groups = signature.in_role(Role::kGroups);
      groups != nullptr && tensor.size() > 0) {
    const int64_t rows = shape[0] * call.get<int64_t>(groups->name);
    tensor = tensor.reshaped({rows, tensor.size() / rows});
    folded = {false, true};
  } else if (!signature.summed.empty()) {
    folded[input.axes.find(signature.summed)] = true;
  } else if (!signature.is_elementwise && input.axes == "*") {
    folded = folded_axes(signature, call, input);
  }
  if (!folded.empty() && std::ranges::count(folded, true) == 0) folded.back() = true;
  fill_rows(draw, tensor, folded, signature.fold, result, fill, mixed);
  tensor = tensor.reshaped(shape);
}

// Anywhere in the integer type's range, its ends included.
double fitting(Stream& random, DType real, DType integer) {
  const auto [least, greatest] = limits_of(integer);
  const Wide end = is_signed(integer) && random.chance(0.5) ? least - 0.75L : greatest + 0.75L;
  const Wide value = random.chance(0.2)
                         ? end
                         : shifted(end * random.unit(), -static_cast<int>(random.integer(0, 12)));
  const double rounded = round_to(real, value, Direction::kTowardZero);
  return converts_to(integer, rounded) ? rounded : 1;
}

}  // namespace

Tensor blank_for(const Input& input, DType dtype, const Shape& shape) {
  const bool takes_zeros = input.holds != Holds::kDivisors && input.holds != Holds::kScales &&
                           input.holds != Holds::kKeys;
  return takes_zeros ? Tensor(dtype, shape) : broadcast_to(Tensor::of_reals(dtype, {}, {1}), shape);
}

void fill_parameter(Stream& random, const Input& input, Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const int form = static_cast<int>(random.integer(0, 7));
  if (dtype == DType::kBool) {
    // A kernel may test a whole vector of conditions at once.
    const double turnover = form < 4 ? 0.5 : form < 7 ? 0.03 : 0;
    int64_t truth = random.integer(0, 1);
    edit_integers(tensor, [&](int64_t) { return truth ^= random.chance(turnover) ? 1 : 0; });
  } else if (!is_real(dtype)) {
    const std::pair<int64_t, int64_t> limits = limits_of(dtype);
    edit_integers(tensor, [&](int64_t) {
      return form == 0 ? 0 : random.integer(limits.first, limits.second);
    });
  } else if (input.holds == Holds::kScales) {
    edit_reals(tensor, [&](double) {
      const double scale = std::abs(signed_real(random, -5, 1));
      return form < 4 ? std::ldexp(1, std::ilogb(scale)) : scale;
    });
  } else if (input.holds == Holds::kVariances) {
    edit_reals(tensor, [&](double) {
      return random.chance(0.1) ? 0 : std::abs(signed_real(random, form < 3 ? -20 : -2, 3));
    });
  } else {
    edit_reals(tensor, [&](double) {
      return form == 0 && random.chance(0.3) ? 0 : signed_real(random, -2, 1);
    });
  }
}

void keep_to_domains(Stream& random, const Signature& signature, Call& call) {
  for (const Input& input : signature.inputs) {
    if (!input.is_tensor() || !call.has(input.name)) continue;
    Tensor& tensor = call.tensor(input.name);
    const DType dtype = tensor.dtype();
    if (input.holds == Holds::kDivisors && !is_real(dtype)) {
      const std::vector<int64_t> dividends = call.tensor(signature.inputs[0].name).integers();
      const bool has_lowest =
          is_signed(dtype) && std::ranges::count(dividends, limits_of(dtype).first) > 0;
      edit_integers(tensor, [&](int64_t value) {
        return value == 0 ? 3 : value == -1 && has_lowest ? -2 : value;
      });
    } else if (input.holds == Holds::kBitCounts) {
      edit_integers(tensor, [&](int64_t value) { return value & (8 * size_of(dtype) - 1); });
    } else if (input.holds == Holds::kNumbers) {
      edit_reals(tensor, [](double value) { return std::isnan(value) ? 0 : value; });
    } else if (input.holds == Holds::kQuietNans) {
      edit_reals(tensor, [](double value) {
        return std::isnan(value) ? std::copysign(NAN, value) : value;
      });
    } else if (input.holds == Holds::kConvertible && is_real(dtype)) {
      const DType to = dtype_named(call.get<std::string>(signature.in_role(Role::kType)->name));
      if (is_real(to) || to == DType::kBool) continue;
      edit_reals(tensor, [&](double value) {
        return converts_to(to, value) ? value : fitting(random, dtype, to);
      });
    }
  }
}

void fill_operands(Draw& draw, const Signature& signature, Call& call, DType result,
                   const Chosen& chosen) {
  std::vector<const Input*> data;
  for (const Input& input : signature.inputs) {
    if (!input.is_tensor() || !call.has(input.name) || input.points_into != 0) continue;
    if (is_parameter(input)) {
      fill_parameter(draw.data, input, call.tensor(input.name));
    } else {
      data.push_back(&input);
    }
  }
  // One tensor has the chosen sort, which so meets both itself and ordinary values.
  const std::vector<Sort> sorts = sorts_for(signature.fold, draw.setting.dtype);
  const auto fill = chosen.get<Filler>("values");
  const bool is_listed = std::ranges::count(sorts, fill, &Sort::fill) > 0;
  // A long sum of narrow factors is sharp only if it has few terms, or if they cancel.
  const double form = multiplies(signature) && fill == sorts[0].fill ? draw.data.unit() : 1;
  const uint64_t seed = draw.data.bits();
  const Input* chosen_one = draw.data.pick(data);
  for (const Input* input : data) {
    const bool has_sort = input == chosen_one || !is_listed || draw.data.chance(0.6);
    Tensor& tensor = call.tensor(input->name);
    Filler own = has_sort ? fill : sorts[0].fill;
    if (form < 0.35 && input == chosen_one) own = few_terms;
    if (form > 0.7 && form < 1) own = input == chosen_one ? cancelling_halves : large_and_equal;
    if (signature.is_elementwise && tensor.size() > kMostDistinct) {
      // Each value of a tensor that is stretched meets each of the others'.
      const bool is_whole = std::ranges::all_of(data, [&](const Input* other) {
        return call.tensor(other->name).size() <= tensor.size();
      });
      Tensor rows(tensor.dtype(), is_whole ? Shape{8, 64} : Shape{2, 8});
      fill_rows(draw, rows, {false, true}, signature.fold, result, own, chosen.get<bool>("rows"));
      fill_with_runs(tensor, rows, seed);
      continue;
    }
    tensor = Tensor(tensor.dtype(), tensor.shape());
    fill_data(draw, signature, call, *input, result, own, chosen.get<bool>("rows"));
  }
  for (size_t i = 1; i < data.size() && signature.is_elementwise && is_listed; ++i) {
    Tensor* whole = &call.tensor(data[0]->name);
    Tensor* other = &call.tensor(data[i]->name);
    if (whole->size() < other->size()) std::swap(whole, other);
    if (other->size() > 0 && whole->size() > 1 &&
        broadcast_shape(whole->shape(), other->shape()) == whole->shape())
      relate(draw.data, *whole, *other);
  }
  keep_to_domains(draw.data, signature, call);
}

}  // namespace opconform::builder
