// Runs a product's formula on something other than its operands' values.
#pragma once

#include <cmath>
#include <deque>

#include "properties/spline/sum_of_products.hpp"

namespace opconform::spline {

// One entry of an operand, in hardware floats.
template <class H>
struct Entry {
  H value;
  Doubt doubt;

  // A NaN or an infinity counts as zero here, and is accounted for by itself.
  H magnitude() const { return std::isfinite(value) ? std::abs(value) : 0; }
  H upper() const { return magnitude() + doubt.error; }
};

template <class H, class S>
Entry<H> entry_of(const Operand<S>& operand, size_t i) {
  const Doubt doubt = operand.doubts.empty() ? Doubt{} : operand.doubts[i];
  if constexpr (std::is_same_v<S, Precise>) {
    return {static_cast<H>(operand.values.data[i].wide()), doubt};
  } else {
    return {static_cast<H>(operand.values.data[i]), doubt};
  }
}

template <class H, class S, class Map>
Array<H> mapped(const Operand<S>& operand, Map map) {
  Array<H> result(operand.values.rows, operand.values.columns, operand.values.depth);
  for (size_t i = 0; i < result.data.size(); ++i) result.data[i] = map(entry_of<H>(operand, i));
  return result;
}

template <class H>
void accumulate(std::vector<H>& total, Array<H> part) {
  if (total.empty()) {
    total = std::move(part.data);
  } else {
    for (size_t i = 0; i < total.size(); ++i) total[i] += part.data[i];
  }
}

// The sum of the products with `map` applied to every entry.
template <class H, class S, class Map>
std::vector<H> probe(const std::vector<Product<S>>& products, Map map) {
  std::vector<H> total;
  for (const Product<S>& product : products) {
    std::deque<Array<H>> arrays;
    std::vector<const Array<H>*> arguments;
    for (const Operand<S>* operand : product.operands) {
      arguments.push_back(&arrays.emplace_back(mapped<H>(*operand, map)));
    }
    accumulate(total, std::get<Formula<H>>(product.bound)(arguments));
  }
  return total;
}

// The same with `marked` applied to one operand and `others` to the rest, summed over the choice of
// that one. Empty if it marks nothing.
template <class H, class S, class Marked, class Others>
std::vector<H> probe_each(const std::vector<Product<S>>& products, Marked marked, Others others) {
  std::vector<H> total;
  for (const Product<S>& product : products) {
    std::deque<Array<H>> arrays;
    std::vector<const Array<H>*> plain;
    for (size_t k = 0; k < product.operands.size(); ++k) {
      const Operand<S>& chosen = *product.operands[k];
      size_t first = 0;
      while (first < chosen.values.data.size() && marked(entry_of<H>(chosen, first)) == 0) ++first;
      if (first == chosen.values.data.size()) continue;
      while (plain.size() < product.operands.size()) {
        plain.push_back(&arrays.emplace_back(mapped<H>(*product.operands[plain.size()], others)));
      }
      const Array<H> marks = mapped<H>(chosen, marked);
      std::vector<const Array<H>*> arguments = plain;
      arguments[k] = &marks;
      accumulate(total, std::get<Formula<H>>(product.bound)(arguments));
    }
  }
  return total;
}

}  // namespace opconform::spline
