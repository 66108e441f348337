#include "properties/graph/draw/nodes.hpp"

#include <boost/algorithm/string.hpp>
#include <numeric>

#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"

namespace opconform::graph {
namespace {

using enum DType;
using Role = Input::Role;

IntList draw_permutation(Stream& random, int64_t rank) {
  IntList dims = first_positions(rank);
  switch (rank < 2 ? -1 : random.integer(0, 6)) {
    case 0:
    case 1:
      std::swap(dims[rank - 1], dims[rank - 2]);
      return dims;
    case 2:  // to channels-last
      std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
      return dims;
    case 3:  // and back
      std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
      return dims;
    default:
      return random.permutation(rank);
  }
}

IntList draw_new_shape(Stream& random, Shape shape) {
  for (int64_t steps = random.pick({1, 1, 2, 3}); steps > 0; --steps) {
    const int64_t rank = std::ssize(shape);
    const int64_t axis = random.integer(0, std::max<int64_t>(rank - 1, 0));
    const int64_t way = rank == 0 ? 0 : random.integer(0, 4);
    if (way == 0) {
      shape.insert(shape.begin() + random.integer(0, rank), 1);
    } else if (way == 1) {
      std::swap(shape[axis], shape[random.integer(0, rank - 1)]);
    } else if (way == 2 && shape[axis] % 2 == 0) {
      shape[axis] /= 2;
      shape.insert(shape.begin() + axis + random.integer(0, 1), 2);
    } else if (axis > 0) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    }
  }
  if (!shape.empty() && random.chance(0.3)) shape[random.integer(0, std::ssize(shape) - 1)] = -1;
  return shape;
}

class NodeDrawer {
 public:
  NodeDrawer(Draft& draft, const std::string& op, const std::string& x, Attributes given)
      : draft_(draft),
        draw_(draft.draw),
        signature_(signature_named(op)),
        x_(x),
        form_(draft[x]),
        rank_(std::ssize(form_.shape)),
        node_{op, {}, std::move(given)},
        pads_images_(rank_ >= 3 && draw_.chance(0.7)) {}

  Node draw() {
    const std::string& axes = signature_.inputs[0].axes;
    require_specified(rank_ >= (axes == "NC*"               ? 2
                                : signature_.is_elementwise ? 0
                                                            : 1),
                      "the rank is too low");
    for (const Input& input : signature_.inputs) {
      if (input.is_tensor() || node_.attributes.contains(input.name)) continue;
      node_.attributes[input.name] = attribute(input);
    }
    std::erase_if(node_.attributes, [](const auto& entry) { return entry.second == Value{}; });
    const Input* reader = place_of_x();
    for (const Input& input : signature_.inputs) {
      if (&input == reader) {
        node_.tensors[input.name] = x_;
      } else if (input.is_tensor() &&
                 (!input.optional || draw_.chance(input.name == "c" ? 0.3 : 0.7))) {
        node_.tensors[input.name] = tensor(input);
      }
    }
    return node_;
  }

 private:
  // Which parameter reads x: the first that is data, or at times the second of two alike.
  const Input* place_of_x() {
    const Input* first = &data_input_of(node_.op);
    if (node_.op == "where" && form_.dtype == kBool) return signature_.inputs.data();
    is_second_ = first->name == "a" && node_.op != "pow" && draw_.chance(0.3);
    return is_second_ ? first + 1 : first;
  }

  int64_t axis() { return draw_.chance(0.3) ? -1 : draw_.integer(-rank_, rank_ - 1); }
  int64_t named_axis() const {
    const int64_t dim = std::get<int64_t>(node_.attributes.at("dim"));
    return dim < 0 ? dim + rank_ : dim;
  }

  Value attribute(const Input& input) {
    if (input.role == Role::kType) return type(input);
    if (input.optional && (rank_ == 0 || draw_.chance(input.role == Role::kAxis ? 0.6 : 0.2)))
      return None{};
    switch (input.role) {
      case Role::kAxis:
        return axis();
      case Role::kAxes: {
        IntList dims = draw_.permutation(rank_);
        dims.resize(draw_.chance(0.6) ? 1 : draw_.integer(1, rank_));
        for (int64_t& dim : dims) dim -= draw_.chance(0.3) ? rank_ : 0;
        return dims;
      }
      case Role::kTrailing:
        return draw_.chance(0.7) ? 1 : draw_.integer(1, rank_);
      case Role::kBound:
        return bound(input.name == "start");
      case Role::kPermutation:
        return draw_permutation(draw_, rank_);
      case Role::kNewShape:
        return draw_new_shape(draw_, form_.shape);
      case Role::kMargin:
        return margin();
      case Role::kWindow:
        return window(input.name);
      case Role::kGroups:
        return draw_.chance(0.65)
                   ? 1
                   : std::gcd(form_.shape[1], draw_.pick<int64_t>({2, form_.shape[1]}));
      default:
        return sample(input);
    }
  }

  Value type(const Input& input) {
    // ONNX sums integers in their own type.
    if (input.optional)
      return is_real(form_.dtype) || !adds(signature_.fold) ? Value()
                                                            : std::string(name_of(form_.dtype));
    std::vector<DType> dtypes = draw_.setting.backend_dtypes;
    std::erase_if(dtypes, is_float8);
    const bool is_away = form_.dtype != draw_.setting.dtype;
    return std::string(name_of(dtypes.empty() || (is_away && draw_.chance(0.7))
                                   ? draw_.setting.dtype
                                   : draw_.pick(dtypes)));
  }

  Value sample(const Input& input) {
    if (input.name == "value") {
      return is_real(form_.dtype) && draft_.has_specials && draw_.chance(0.3)
                 ? -HUGE_VAL
                 : draw_.pick({0.0, 0.0, 0.0, 1.0, -7.0});
    }
    const bool is_plain = draw_.chance(input.kind == Parameter::Kind::kBool ? 0.2 : 0.5);
    Value value = is_plain ? input.samples[0] : draw_.pick(input.samples);
    // ONNX holds such an attribute in float32.
    if (auto* real = std::get_if<double>(&value)) *real = static_cast<float>(*real);
    return value;
  }

  int64_t bound(bool is_start) {
    const int64_t extent = form_.shape[named_axis()];
    const int64_t place =
        is_start ? draw_.integer(0, extent / 2) : draw_.integer(extent / 2 + 1, extent + 1);
    return place < extent && draw_.chance(0.3) ? place - extent : place;
  }

  IntList margin() {
    if (node_.attributes.contains("before") && draw_.chance(0.5))
      return std::get<IntList>(node_.attributes["before"]);
    IntList entries(rank_);
    for (int64_t i = pads_images_ ? 2 : 0; i < rank_; ++i)
      entries[i] = draw_.pick({0, 1, 1, 2 * int{pads_images_}});
    return entries;
  }

  IntList window(const std::string& name) {
    const auto entry = [&]() -> int64_t {
      if (name == "kernel") return draw_.pick({1, 2, 2, 3, 3});
      if (name == "stride") return draw_.pick({1, 1, 2});
      if (name == "dilation") return draw_.chance(0.12) ? 2 : 1;
      return draw_.chance(name == "padding" ? 0.4 : 0.15) ? 1 : 0;
    };
    IntList entries(rank_ - 2, entry());
    if (draw_.chance(0.3)) std::ranges::generate(entries, entry);
    return entries;
  }

  // Equal extents let a rewrite that mistakes one axis for another keep the shapes.
  int64_t extent(char letter, int64_t like) {
    return extents_.emplace(letter, draw_.chance(0.5) ? like : draw_.integer(1, 4)).first->second;
  }

  Shape filter_shape() {
    const int64_t groups = std::get<int64_t>(node_.attributes.at("groups"));
    const int64_t in = form_.shape[1] / groups;
    const int64_t out = extent('o', in);
    extents_['O'] = out * groups;
    Shape shape = node_.op == "conv" ? Shape{out * groups, in} : Shape{in * groups, out};
    std::ranges::copy(window("kernel"), std::back_inserter(shape));
    return shape;
  }

  Shape matrix_shape() {
    const int64_t inner = form_.shape[is_second_ && rank_ > 1 ? rank_ - 2 : rank_ - 1];
    if (draw_.chance(0.08)) return {inner};
    Shape shape;
    if (rank_ > 2 && draw_.chance(0.5)) shape.assign(form_.shape.begin(), form_.shape.end() - 2);
    shape.insert(shape.end(), {inner, extent('N', inner)});
    if (is_second_) std::swap(shape.back(), shape[shape.size() - 2]);
    return shape;
  }

  Shape shape_of(const Input& input) {
    if (input.axes == "~")
      return node_.op == "clamp" && draw_.chance(0.8) ? Shape{}
                                                      : draw_stretched(draw_, form_.shape);
    if (input.vector_axis != 0) return matrix_shape();
    if (input.axes.ends_with(".?")) return filter_shape();
    if (input.role == Role::kNamedShape) {
      if (node_.attributes.contains("axes")) {
        return {form_.shape.end() - std::get<int64_t>(node_.attributes["axes"]), form_.shape.end()};
      }
      return node_.attributes.contains("dim") ? Shape{form_.shape[named_axis()]} : Shape{};
    }
    Shape shape;
    if (input.axes == "?" || input.axes == "*") {
      shape = form_.shape;
      shape[named_axis()] = extent(input.along == 'L' ? 'L' : 'J', shape[named_axis()]);
      return shape;
    }
    for (const char letter : input.axes) {
      const int64_t last = form_.shape.back();
      shape.push_back(letter == 'C' ? form_.shape[1]
                      : letter == 'K'
                          ? last
                          : extent(letter, letter == 'J' ? form_.shape[named_axis()] : last));
    }
    return shape;
  }

  std::string indices(const Shape& shape) {
    Tensor index(draw_.setting.contract.index_type(), shape);
    const int64_t extent = form_.shape[named_axis()];
    const int64_t first = draw_.chance(0.3) ? draw_.integer(0, extent - 1) : -1;
    for (int64_t i = 0; i < index.size(); ++i) {
      index.set_integer(i, first >= 0 ? (first + i) % extent : draw_.integer(0, extent - 1));
    }
    return draw_.chance(0.3) ? draft_.input(std::move(index)) : draft_.constant(std::move(index));
  }

  std::string tensor(const Input& input) {
    const Shape shape = shape_of(input);
    if (input.points_into != 0) return indices(shape);
    DType dtype = input.types.empty() ? form_.dtype : draw_.pick(input.types);
    if (node_.op == "where" && form_.dtype == kBool) dtype = draw_.setting.dtype;
    if (node_.op == "pow")
      return draft_.number(draw_.pick({2.0, 2.0, 3.0, 1.0, 0.5, -1.0, 0.0}), x_);
    const bool scales =
        node_.op == "div" || node_.op == "prelu" || (node_.op == "mul" && draw_.chance(0.6));
    const Numbers usual = scales && draft_.numbers != Numbers::kWide ? Numbers::kScales
                          : draw_.chance(0.6)                        ? draft_.numbers
                                                                     : Numbers::kWhole;
    const Numbers sort = numbers_for(input, usual);
    if (sort != usual || input.role == Role::kNamedShape) {
      return draft_.constant(draw_numbers(draw_, sort, dtype, shape));
    }
    if (input.axes == "~" && dtype == form_.dtype && draw_.chance(0.08)) return x_;
    return draft_.operand(dtype, shape, sort);
  }

  Draft& draft_;
  Draw& draw_;
  const Signature& signature_;
  const std::string x_;
  const Form form_;
  const int64_t rank_;
  Node node_;
  const bool pads_images_;
  bool is_second_ = false;
  Extents extents_;
};

}  // namespace

Shape draw_stretched(Stream& random, const Shape& whole) {
  Shape shape = whole;
  const int64_t rank = std::ssize(shape);
  const int64_t way = random.integer(0, 11);
  if (way <= 2 || rank == 0)
    return random.pick<Shape>({{}, {}, {}, {1}, Shape(rank, 1), Shape(rank + 1, 1)});
  if (way <= 4) return shape;
  // One axis is left: the last, that of the channels, or any.
  const int64_t kept = way <= 6 ? rank - 1 : way <= 8 && rank > 2 ? 1 : random.integer(0, rank - 1);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axis != kept && (way < 11 || random.chance(0.5)))
      shape[axis] = way == 11 && whole[axis] == 1 ? 2 : 1;
  }
  while (shape.size() > 1 && shape[0] == 1 && random.chance(0.75)) shape.erase(shape.begin());
  return shape;
}

Node draw_node(Draft& draft, const std::string& op, const std::string& x, Attributes given) {
  return NodeDrawer(draft, op, x, std::move(given)).draw();
}

std::string add_one_of(Draft& draft, std::string_view ops, const std::string& x) {
  constexpr int kAttempts = 6;
  Names names;
  boost::split(names, ops, boost::is_space(), boost::token_compress_on);
  std::erase_if(names, [&](const std::string& op) {
    return op.empty() || std::ranges::count(signature_named(op).dtypes, draft[x].dtype) == 0;
  });
  require_specified(!names.empty(), "no op takes the type");
  std::string op;
  for (int attempt = 1;; ++attempt) {
    // An op with many rules gets further tries, so that it is no rarer than the others.
    if (attempt % 3 == 1) op = draft.draw.pick(names);
    try {
      return draft.add(draw_node(draft, op, x));
    } catch (const InvalidInput&) {
      if (attempt == kAttempts) throw;
    }
  }
}

}  // namespace opconform::graph
