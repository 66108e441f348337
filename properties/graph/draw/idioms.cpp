#include "properties/graph/draw/idioms.hpp"

#include <numbers>

#include "properties/graph/draw/nodes.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"

namespace opconform::graph {
namespace {

using enum DType;

std::string cast(Draft& draft, const std::string& x, DType to) {
  if (draft[x].dtype == to) return x;
  return draft.add("cast", {x}, {{"dtype", std::string(name_of(to))}});
}

std::string slice(Draft& draft, const std::string& x, int64_t dim, int64_t start, int64_t count) {
  return draft.add("slice", {x},
                   {{"dim", dim}, {"start", start}, {"stop", start + count}, {"step", int64_t{1}}});
}

// Takes x's place out of a result that is longer, or the place beside it.
std::string unpadded(Draft& draft, const Node& node, const Form& x, std::string y) {
  for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
    const int64_t extent = x.shape[axis];
    const int64_t room = draft[y].shape.at(axis) - extent;
    if (room <= 0) continue;
    const int64_t start =
        node.op == "pad" ? std::get<IntList>(node.attributes.at("before"))[axis] : 0;
    y = slice(draft, y, axis, draft.draw.chance(0.6) ? start : draft.draw.integer(0, room), extent);
  }
  return y;
}

// What undoes the node, which read x. y is its result, or an elementwise op's on that.
std::string undone(Draft& draft, Node node, const std::string& x, const std::string& y) {
  static const std::map<std::string, std::string> inverses{{"add", "sub"}, {"sub", "add"},
                                                           {"mul", "div"}, {"div", "mul"},
                                                           {"exp", "log"}, {"log", "exp"}};
  const Form form = draft[x];
  if (node.op == "cast") return cast(draft, y, form.dtype);
  if (node.op == "pad" || node.op == "concat") return unpadded(draft, node, form, y);
  if (node.op == "sqrt")
    return draft.draw.chance(0.5) ? draft.add("mul", {y, y})
                                  : draft.add("pow", {y, draft.number(2, y)});
  if (node.op == "reshape") node.attributes["shape"] = form.shape;
  // A permutation is often taken for its own inverse.
  if (node.op == "permute" && draft.draw.chance(0.6)) {
    auto& dims = std::get<IntList>(node.attributes["dims"]);
    for (int64_t place = 0; const int64_t dim : IntList(dims)) dims[dim] = place++;
  }
  if (inverses.contains(node.op)) node.op = inverses.at(node.op);
  for (auto& [parameter, value] : node.tensors) value = value == x ? y : value;
  return draft.add(node);
}

struct Grid {
  std::string scale;
  std::string zero_point;
  Value dim;
};

Grid draw_grid(Draft& draft, const Shape& shape, DType dtype, bool may_be_by_channel) {
  Draw& draw = draft.draw;
  const int64_t rank = std::ssize(shape);
  const bool is_by_channel = may_be_by_channel && rank > 0 && draw.chance(0.3);
  const int64_t dim = is_by_channel ? draw.integer(0, rank - 1) : 0;
  const Shape own = is_by_channel ? Shape{shape[dim]} : Shape{};
  Tensor zero_point(dtype, own);
  const auto [least, greatest] = limits_of(dtype);
  const int64_t base =
      draw.pick<int64_t>({0, 0, least, (least + greatest + 1) / 2, least + 3, greatest - 4});
  const int64_t spread = is_by_channel ? draw.pick({0, 2}) : 0;
  for (int64_t i = 0; i < zero_point.size(); ++i)
    zero_point.set_integer(i, base + draw.integer(0, spread));
  return {draft.constant(draw_numbers(draw, Numbers::kPowersOfTwo, kFloat32, own)),
          draft.constant(std::move(zero_point)), is_by_channel ? Value(dim) : Value()};
}

std::string on_grid(Draft& draft, const char* op, const std::string& x, const Grid& grid) {
  return draft.add(op, {x, grid.scale, grid.zero_point}, {{"dim", grid.dim}});
}

DType draw_byte_type(Draft& draft) {
  std::vector<DType> types{kInt8, kUInt8};
  std::erase_if(types, [&](DType type) { return !draft.draw.setting.backend_has(type); });
  require_specified(!types.empty(), "the backend has no type to quantize to");
  return draft.draw.pick(types);
}

std::string reduced(Draft& draft, const char* op, const std::string& x, int64_t dim) {
  return draft.add(op, {x}, {{"dims", IntList{dim}}, {"keepdim", true}});
}

// The usual value, or now and then another.
template <class T>
T nearly(Draft& draft, T usual, T other) {
  return draft.draw.chance(0.85) ? usual : other;
}

std::string either_order(Draft& draft, const char* op, const std::string& a, const std::string& b) {
  return draft.draw.chance(0.7) ? draft.add(op, {a, b}) : draft.add(op, {b, a});
}

std::string norm_in_parts(Draft& draft, const std::string& x, int64_t dim, int64_t other_dim) {
  Draw& draw = draft.draw;
  const std::string centred =
      draw.chance(0.6) ? draft.add("sub", {x, reduced(draft, "reduce_mean", x, dim)}) : x;
  const std::string squares =
      draw.chance(0.7) ? draft.add("pow", {centred, draft.number(nearly(draft, 2, 4), x)})
                       : draft.add("mul", {centred, centred});
  const std::string variance =
      reduced(draft, "reduce_mean", squares, nearly(draft, dim, other_dim));
  const std::string spread =
      draft.add("add", {variance, draft.number(draw.pick({0x1p-10, 0.25, 1.0}), x)});
  std::string y = draft.add("div", {centred, draft.add("sqrt", {spread})});
  for (const char* op : {"mul", "add"}) {
    if (draw.chance(0.15)) break;
    const Shape shape =
        draw.chance(0.75) ? Shape{draft[x].shape.back()} : draw_stretched(draw, draft[x].shape);
    y = either_order(draft, op, y, draft.operand(draft[x].dtype, shape, Numbers::kWhole));
  }
  return y;
}

std::string gelu_in_parts(Draft& draft, const std::string& x) {
  const std::string scaled =
      draft.add("div", {x, draft.number(nearly(draft, std::numbers::sqrt2, 2.0), x)});
  const std::string error = draft.add("erf", {scaled});
  const std::string gate = draft.add("add", {error, draft.number(nearly(draft, 1, 2), x)});
  const std::string half = draft.number(nearly(draft, 0.5, 0.25), x);
  const std::string gated =
      draft.draw.chance(0.9) ? x : draft.input(draft[x].dtype, draft[x].shape);
  if (draft.draw.chance(0.5)) return draft.add("mul", {draft.add("mul", {gated, half}), gate});
  return draft.add("mul", {either_order(draft, "mul", gated, gate), half});
}

std::string attention_in_parts(Draft& draft, const std::string& x, int64_t dim) {
  Draw& draw = draft.draw;
  const Form form = draft[x];
  require_specified(form.shape.size() >= 2, "there are no rows");
  IntList dims = first_positions(std::ssize(form.shape));
  std::swap(dims.back(), dims[dims.size() - 2]);
  const std::string keys =
      draft.add("permute", {draft.input(form.dtype, form.shape)}, {{"dims", dims}});
  const std::string products = draft.add("matmul", {x, keys});
  std::string scores = draw.chance(0.5) ? draft.add("mul", {products, draft.number(0.125, x)})
                                        : draft.add("div", {products, draft.number(8, x)});
  if (draw.chance(0.6)) scores = add_one_of(draft, "add add where", scores);
  const std::string weights = draft.add("softmax", {scores}, {{"dim", dim}});
  return draft.add("matmul", {weights, draft.input(form.dtype, form.shape)});
}

// Gives the op, and the number of whole rounds before it. Now and then it is any other, so that a
// turn whose op will never do still ends.
std::pair<std::string, int> in_turn(Draft& draft, Names ops, const std::string& x) {
  std::erase_if(ops, [&](const std::string& op) {
    return std::ranges::count(signature_named(op).dtypes, draft[x].dtype) == 0;
  });
  const int count = static_cast<int>(ops.size());
  const int index = draft.draw.index;
  return {draft.draw.chance(0.05) ? draft.draw.pick(ops) : ops[index % count], index / count};
}

}  // namespace

std::string beside_scalar(Draft& draft, const std::string& x) {
  const auto [op, round] =
      in_turn(draft, {"relu",    "abs",        "clamp",      "maximum",    "minimum",     "sign",
                      "floor",   "prelu",      "elu",        "exp",        "tanh",        "pad",
                      "concat",  "where",      "max_pool",   "avg_pool",   "conv",        "matmul",
                      "linear",  "reduce_max", "reduce_min", "reduce_sum", "reduce_mean", "cumsum",
                      "softmax", "layer_norm", "batch_norm", "index_add",  "cast"},
              x);
  const bool comes_first = round % 2 == 0;
  const bool adds = round / 2 % 3 == 2;
  const double value = (round / 2 % 3 == 1 ? 1 : -1) * draft.draw.pick({1.0, 2.0, 2.0, 3.0, 4.0});
  const std::string before = comes_first ? x : add_one_of(draft, op, x);
  const bool divides = is_real(draft[before].dtype) && draft.draw.chance(0.2);
  const std::string scalar = draft.number(value, before);
  const std::string scaled = !adds && divides
                                 ? draft.add("div", {before, scalar})
                                 : either_order(draft, adds ? "add" : "mul", before, scalar);
  return comes_first ? add_one_of(draft, op, scaled) : scaled;
}

std::string repeated(Draft& draft, const std::string& x) {
  const std::string op =
      in_turn(draft,
              {"slice",   "permute",   "pad",        "flip",        "concat",     "index_select",
               "slice",   "reshape",   "gather",     "clamp",       "maximum",    "sub",
               "div",     "pow",       "where",      "slice",       "max_pool",   "avg_pool",
               "conv",    "linear",    "reduce_sum", "reduce_mean", "reduce_max", "cumsum",
               "softmax", "batch_norm"},
              x)
          .first;
  const std::string once = add_one_of(draft, op, x);
  Attributes kept = draft.nodes().back().attributes;
  const bool keeps_axis = draft.draw.chance(0.75);
  std::erase_if(kept, [&](const auto& entry) { return entry.first != "dim" || !keeps_axis; });
  return draft.add(draw_node(draft, op, once, kept));
}

std::string beside_vector(Draft& draft, const std::string& x) {
  const auto [op, round] = in_turn(draft,
                                   {"conv", "matmul", "linear", "conv_transpose", "max_pool",
                                    "batch_norm", "layer_norm", "softmax", "permute"},
                                   x);
  const bool comes_first = round / 6 % 3 == 2;
  const std::string before = comes_first ? x : add_one_of(draft, op, x);
  const Form form = draft[before];
  const int64_t rank = std::ssize(form.shape);
  require_specified(rank >= 2 && form.shape.back() > 1 && form.shape[1] == form.shape.back(),
                    "the extents tell the axes apart");
  Shape shape(std::min<int64_t>(round % 3 + 1, rank), 1);
  shape[0] = form.shape[rank - std::ssize(shape)];
  const std::string vector =
      draft.constant(draw_numbers(draft.draw, Numbers::kWhole, form.dtype, shape));
  const std::string joined =
      either_order(draft, round / 3 % 2 == 0 ? "add" : "mul", before, vector);
  return comes_first ? add_one_of(draft, op, joined) : joined;
}

std::string wrapped_byte(Draft& draft, const std::string& x) {
  const std::string byte = cast(draft, x, draft.draw.chance(0.8) ? kInt8 : draw_byte_type(draft));
  const auto [op, round] = in_turn(
      draft, {"abs", "relu", "sign", "lt", "ge", "maximum", "minimum", "clamp", "cast"}, byte);
  const std::string wrapped = round % 3 == 0 ? draft.add("mul", {byte, byte})
                                             : add_one_of(draft, "mul add sub neg abs", byte);
  return add_one_of(draft, op, wrapped);
}

std::string inverse_pair(Draft& draft, const std::string& x) {
  std::string y = add_one_of(draft,
                             "permute permute reshape flip neg bitwise_not add sub mul div exp log "
                             "sqrt reciprocal pad concat cast cast",
                             x);
  const Node first = draft.nodes().back();
  if (draft.draw.chance(0.3)) y = add_one_of(draft, "relu abs neg add mul floor softmax cumsum", y);
  require_specified(draft[y].shape.size() == draft[first.results[0]].shape.size(), "the rank grew");
  return undone(draft, first, x, y);
}

std::string twin_nodes(Draft& draft, const std::string& x) {
  Draw& draw = draft.draw;
  const std::string one = add_one_of(draft,
                                     "add sub sub mul mul div maximum clamp prelu elu gelu where "
                                     "cast matmul matmul linear conv conv "
                                     "max_pool avg_pool batch_norm softmax permute reshape slice "
                                     "slice flip pad concat index_select "
                                     "cumsum reduce_sum reduce_max",
                                     x);
  Node twin = draft.nodes().back();
  const Node other = draw_node(draft, twin.op, x);
  const int64_t way = draw.integer(0, 5);
  if (way <= 1 && !other.attributes.empty()) {
    const auto& [name, value] =
        *std::next(other.attributes.begin(), draw.integer(0, std::ssize(other.attributes) - 1));
    twin.attributes[name] = value;
  } else if (way <= 2 && twin.tensors.contains("b")) {
    std::swap(twin.tensors["a"], twin.tensors["b"]);
  } else if (way <= 4) {
    std::string& operand =
        std::next(twin.tensors.begin(), draw.integer(0, std::ssize(twin.tensors) - 1))->second;
    const Form form = draft[operand];
    operand = operand == x ? draft.input(form.dtype, form.shape)
                           : draft.operand(form.dtype, form.shape, Numbers::kWhole);
  }
  std::string two = draft.add(twin);
  if (draw.chance(0.25)) return two;
  const std::string op = draw.pick<std::string>({"add", "add", "sub", "mul", "maximum", "concat"});
  return draft.add(op, {one, two},
                   {{"dim", op == "concat" ? Value(draw.integer(-1, 0)) : Value()}});
}

std::string quantized(Draft& draft, const std::string& given) {
  Draw& draw = draft.draw;
  const DType dtype = draw_byte_type(draft);
  const auto through = [&](const std::string& x, const Grid& grid) {
    const std::string steps = on_grid(draft, "quantize", x, grid);
    const std::string moved =
        draw.chance(0.15) ? add_one_of(draft, "permute reshape slice pad", steps) : steps;
    return on_grid(draft, "dequantize", moved,
                   draw.chance(0.85) ? grid : draw_grid(draft, draft[moved].shape, dtype, true));
  };
  const std::string x = cast(draft, given, kFloat32);
  const Grid grid = draw_grid(draft, draft[x].shape, dtype, draw.chance(0.5));
  std::string y = through(x, grid);
  if (draw.chance(0.8)) {
    Node node = draw_node(draft,
                          draw.pick<std::string>({"conv", "matmul", "matmul", "linear", "add",
                                                  "mul", "concat", "relu", "clamp", "max_pool",
                                                  "permute", "reshape", "pad", "neg", "slice"}),
                          y);
    for (auto& [parameter, value] : node.tensors) {
      const bool is_operand = parameter == "a" || parameter == "b" || parameter == "weight";
      if (value == y || !is_operand || draw.chance(0.15)) continue;
      const Shape shape = draft[value].shape;
      const DType own = draw_byte_type(draft);
      value = draft.constant(
          draw_numbers(draw, draw.pick({Numbers::kWhole, Numbers::kFull}), own, shape));
      value = on_grid(draft, "dequantize", value, draw_grid(draft, shape, own, true));
    }
    y = draft.add(node);
    if (draw.chance(0.25)) y = add_one_of(draft, "relu clamp", y);
  }
  if (draw.chance(0.2)) return y;
  return through(
      y, draw.chance(0.4) ? grid : draw_grid(draft, draft[y].shape, dtype, draw.chance(0.3)));
}

std::string selection(Draft& draft, const std::string& x) {
  Draw& draw = draft.draw;
  const Form form = draft[x];
  const std::string other =
      draw.chance(0.4) ? draft.number(0, x)
                       : draft.operand(form.dtype, draw_stretched(draw, form.shape), draft.numbers);
  std::string condition =
      draft.has_specials && draw.chance(0.25)
          ? draw.chance(0.5) ? draft.add("isnan", {x})
                             : draft.add(draw.chance(0.5) ? "eq" : "ne", {x, x})
          : either_order(draft, draw.pick({"lt", "le", "gt", "ge", "eq", "ne"}), x, other);
  while (draw.chance(0.35)) {
    condition =
        add_one_of(draft, "bitwise_not bitwise_not bitwise_not bitwise_and bitwise_or", condition);
  }
  if (draw.chance(0.12)) return condition;
  if (draw.chance(0.15)) return either_order(draft, "mul", x, cast(draft, condition, form.dtype));
  const std::string otherwise = draw.chance(0.6) ? other : add_one_of(draft, "neg mul add", x);
  return draw.chance(0.5) ? draft.add("where", {condition, x, otherwise})
                          : draft.add("where", {condition, otherwise, x});
}

std::string written_out(Draft& draft, const std::string& x) {
  Draw& draw = draft.draw;
  const int64_t rank = std::ssize(draft[x].shape);
  require_specified(rank > 0, "there is no axis");
  const int64_t other_dim = draw.integer(0, rank - 1);
  const int64_t dim = draw.chance(0.6) ? -1 : draw.integer(0, rank - 1);
  switch (draw.integer(0, 6)) {
    case 0: {
      const std::string shifted = draft.add("sub", {x, reduced(draft, "reduce_max", x, dim)});
      const std::string powers = draft.add("exp", {draw.chance(0.8) ? shifted : x});
      return draft.add(
          "div", {powers, reduced(draft, "reduce_sum", powers, nearly(draft, dim, other_dim))});
    }
    case 1:
      return draft.add("log", {draft.add("softmax", {x}, {{"dim", dim}})});
    case 2:
      return gelu_in_parts(draft, x);
    case 3: {
      const std::string inner = draw.chance(0.5) ? x : add_one_of(draft, "mul mul add neg", x);
      return either_order(draft, "mul", x, draft.add("sigmoid", {inner}));
    }
    case 4:
      return attention_in_parts(draft, x, dim);
    default:
      return norm_in_parts(draft, x, dim, other_dim);
  }
}

}  // namespace opconform::graph
