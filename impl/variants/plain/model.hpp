// The plain implementation of every op, as a table of parts that a variant replaces or wraps.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "impl/onnx/ops.hpp"
#include "impl/variants/plain/arithmetic.hpp"
#include "impl/variants/plain/request.hpp"

namespace opconform::impl::variants {

struct Model;

// An op, or a stage of one. It sees valid input, and leaves real results to be rounded later.
using Step = std::function<Results(Request&, const Model&)>;
// A sum's terms, which the sum may overwrite.
using Terms = std::span<double>;

// Where a scaled coordinate lies.
struct Cell {
  int64_t index;
  double fraction;
};

// Which elements a reduction reads: result i reads x[starts[i] + offset] for each offset.
struct Plan {
  Shape shape;
  Shape starts;
  Shape offsets;
};

// What a uniform sample must lie in.
struct Range {
  // Halving keeps a width finite that would overflow.
  double at(double unit) const { return 2 * (low / 2 + unit * (high / 2 - low / 2)); }
  double clamped(double value) const { return std::clamp(value, first, last); }

  Type type;
  double low;
  double high;
  double first;  // the least and the greatest value of the type in [low, high)
  double last;
};

// In [0, 1), from a word's top bits.
inline double unit_of(uint64_t word, int bits) {
  return static_cast<double>(word >> (64 - bits)) / static_cast<double>(uint64_t{1} << bits);
}

// Thrown where a real kernel would take this signal.
struct Crash {
  int signal;
};

struct Model {
  // Plain: it keeps the ieee contract in every type.
  Model();
  Model(const Model&);
  ~Model();

  // Validates, runs the op and rounds its results to their types.
  Results answer(Request& request) const;
  Results run(Request& request) const;
  Results run(Request&& request) const { return run(request); }
  Arithmetic arithmetic(Type storage) const;

  // By op. spline_conv and its backward pass run the other spline ops, and these stages:
  //   in_degree(edge_index, x)      divide_rows(rows, degrees)
  //   dense_product(left, right)    scatter_rows(rows, index, num_rows)
  std::map<std::string, Step, std::less<>> steps;
  std::map<std::string, std::function<void(const Request&)>, std::less<>> validators;
  // Runs before validation.
  std::function<void(Request&)> admit;

  std::function<void(Formats&)> formats;
  std::function<double(Terms, const Arithmetic&)> sum;
  std::function<double(double total, double count, const Arithmetic&)> divide;
  Type index_type = kInt64;

  // Splines.
  std::function<int64_t(int64_t kernel_size, bool open, int64_t degree)> scale;
  std::function<Cell(double pseudo, double scale, const Arithmetic&)> cell;
  std::function<int64_t(int64_t position, int64_t kernel_size, bool open)> wrap;
  std::function<Rounded(int64_t degree, int64_t k, Rounded f)> piece;
  std::function<Rounded(int64_t degree, int64_t k, Rounded f)> slope;

  // Reductions.
  std::function<void(const Request&, Plan&)> plan;
  // The greatest value. A minimum is the maximum of the negated values, negated.
  std::function<double(Terms)> maximum;

  // Random numbers.
  std::function<void(uint64_t seed, std::span<uint64_t> words)> generate;
  std::function<double(uint64_t word, const Range&)> sample;

  OnnxDialect dialect = OnnxDialect::kStandard;
};

// The op names that match any of the globs in a list separated by spaces.
std::vector<std::string> ops_matching(const std::string& globs);
// Whether op set 2 added the op. The plain kernels of those ops do not validate.
bool is_tensor_op(const std::string& op);
// The type that a call's check is named for.
Type data_type(const Request& request);

void add_plain_splines(Model& model);
void add_plain_convolution(Model& model);
void add_spline_validators(Model& model);
void add_plain_reductions(Model& model);
void add_plain_random(Model& model);
void add_shared_ops(Model& model);
void add_plain_elementwise(Model& model);
void add_plain_layers(Model& model);
void add_plain_movement(Model& model);

}  // namespace opconform::impl::variants
