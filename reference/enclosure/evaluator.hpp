// The primitives that formulas are made of. docs/method/bounds.md derives each.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reference/call.hpp"
#include "reference/enclosure/arithmetic.hpp"
#include "reference/enclosure/grouping.hpp"

namespace opconform {

// A sum of products, as in einsum: "mk,kn->mn". A capital letter stands for an IndexMap, which
// gathers where it subscripts a factor, and scatters where it subscripts the result.
struct Product {
  std::string subscripts;
  std::vector<Enclosure> factors;
};

// {'K', "es", index} makes K stand for index[e, s].
struct IndexMap {
  char letter;
  std::string axes;
  Enclosure positions;
};

// One run of a formula: for a backend with some contract, or for the reference value alone.
class Evaluator {
 public:
  // Where the contract allows several ways to a result, route 0 takes the first at every fork, and
  // route n takes the other at the nth.
  Evaluator(const Contract& contract, bool is_precise, int route = 0)
      : contract_(contract), is_precise_(is_precise), route_(route) {}
  // Gives exact centres, in multiprecision, and no doubts.
  static Evaluator reference();
  // The same in hardware floats, to measure an error against.
  static Evaluator estimate();
  // Gives the types and shapes of results, and spares the work of products, maps and rows.
  static Evaluator outline();

  // Each element of a tensor converted to `dtype`.
  Enclosure cast(const Enclosure& x, DType dtype) const;
  // x, whether or not it is rounded to `real` on its way.
  Enclosure may_store(const Enclosure& x, DType real) const;
  // An input as a backend's arithmetic sees it, and a result as the backend hands it over.
  Enclosure read(const Enclosure& input) const;
  Enclosure written(const Enclosure& result) const;
  // x as an operand of a product of that type.
  Enclosure narrowed(const Enclosure& x, DType real) const;
  // A tensor with zero in the place of each NaN.
  static Enclosure without_nan(const Tensor& x);

  // In any order. `dtype` is that of the result.
  Enclosure sum(const Enclosure& x, const Grouping& over, DType dtype);
  Enclosure mean(const Enclosure& x, const Grouping& over, DType real);
  // Each prefix of each sum, in the shape of x.
  Enclosure scan(const Tensor& x, const Grouping& over, DType dtype);
  // These five take a tensor.
  Enclosure count_nonzero(const Enclosure& x, const Grouping& over, DType dtype);
  Enclosure any(const Enclosure& x, const Grouping& over);
  Enclosure all(const Enclosure& x, const Grouping& over);
  Enclosure max(const Enclosure& x, const Grouping& over) { return extreme(x, over, true); }
  Enclosure min(const Enclosure& x, const Grouping& over) { return extreme(x, over, false); }

  // The sum of the products, in any order and any factoring. On its way, each term may be rounded
  // to the storage type `stores` times.
  Enclosure contract(const Shape& shape, std::vector<Product> products,
                     const std::vector<IndexMap>& maps = {}, int stores = 0);

  // For the primitives in other headers, and for a formula that computes factors of its own.
  bool is_outline() const { return is_outline_; }
  bool has_doubts() const { return has_doubts_; }
  bool is_precise() const { return is_precise_; }
  const Contract& keys() const { return contract_; }
  bool takes_other_way() { return ++forks == route_; }
  void count_terms(int64_t in_one, int64_t in_all);
  Arithmetic arithmetic(DType real) const { return {real, contract_}; }
  // Calls body(Scalar{}) with the scalar of the centres. The hardware one has at least 11 bits more
  // than any arithmetic that a contract asks for.
  template <class Body>
  auto in_scalar_of(DType widest, Body body) const {
    if (is_precise_) return body(Precise{});
    return size_of(widest) == 8 ? body(Wide{}) : body(double{});
  }

  // The same for a primitive whose centres are no more precise than its radii: Wide or double.
  template <class Body>
  auto in_hardware_scalar_of(DType real, Body body) const {
    return is_precise_ || size_of(real) == 8 ? body(Wide{}) : body(double{});
  }

  // False if no result is NaN, which spares the work that could only admit one.
  bool asks_about_nan = true;
  // Of the primitives that have run: their forks, the most terms in one element, and all terms.
  int forks = 0;
  int64_t length = 0;
  int64_t terms = 0;

 private:
  Enclosure aligned(const Enclosure& x, DType real) const;
  Enclosure converted(const Enclosure& x, DType real, bool is_optional) const;
  Enclosure converted_last(const Enclosure& sums, DType dtype) const;
  Enclosure real_sum(const Enclosure& x, const Enclosure& converted, const Grouping& over,
                     DType working, bool is_mean, bool converts_result);
  Enclosure integer_sum(const Enclosure& x, const Grouping& over, DType dtype);
  Enclosure nonzero(const Enclosure& x, const Grouping& over, DType dtype, int64_t uncounted);
  Enclosure extreme(const Enclosure& x, const Grouping& over, bool is_max);

  Contract contract_;
  bool is_precise_;  // centres are in multiprecision
  int route_;
  bool has_doubts_ = true;
  bool is_outline_ = false;
};

// An op's results, from a valid call.
using Formula = std::function<std::vector<Enclosure>(Evaluator&, const Call&, DType index_type)>;

// The reference's results, correctly rounded.
std::vector<Tensor> evaluate(const Formula& formula, const Call& call, DType index_type);

// Whether dropping the fraction leaves a value of the type. If not, the conversion is undefined.
bool converts_to(DType integer, Wide value);

}  // namespace opconform
