#include "reference/enclosure/products/product_sum.hpp"

#include <set>

namespace opconform {
namespace {

// The subscripts of each sum that one of the factors could be multiplied by.
std::set<std::string> operand_subscripts(const TermWalk& walk, const std::vector<IndexMap>& maps) {
  const std::vector<std::string>& subscripts = walk.subscripts();
  std::set<std::string> all;
  for (size_t f = 0; f + 1 < subscripts.size(); ++f) {
    const std::string needed = subscripts[f] + subscripts.back();
    std::vector<std::string> summed{""};
    for (const auto& [letter, extent] : walk.extents()) {
      if (letter < 'a' || extent == 1 || has_letter(needed, letter)) continue;
      for (size_t i = 0, count = summed.size(); i < count; ++i)
        summed.push_back(summed[i] + letter);
    }
    for (const std::string& gone : summed) {
      std::string kept;
      for (const auto& [letter, extent] : walk.extents()) {
        if (letter >= 'a' && !has_letter(gone, letter)) kept += letter;
      }
      for (const IndexMap& map : maps) {
        if (has_letter(needed, map.letter) && map.axes.find_first_of(gone) != gone.npos)
          kept += map.letter;
      }
      all.insert(kept);
    }
  }
  return all;
}

}  // namespace

ProductSum::ProductSum(const Shape& shape, std::vector<Product> products,
                       const std::vector<IndexMap>& maps)
    : size_(element_count(shape)), maps_(maps) {
  for (Product& product : products) {
    const std::string result = product.subscripts.substr(product.subscripts.find('>') + 1);
    TermWalk walk(product, maps, result, shape);
    std::optional<MatrixForm> matrices = MatrixForm::of(product, walk, maps, shape);
    terms += walk.terms();
    factors = std::max(factors, static_cast<int>(product.factors.size()));
    parts_.push_back({std::move(product), std::move(walk), std::move(matrices)});
  }
}

bool ProductSum::partial_sums_fit(int bits) const {
  constexpr double kMostSums = 1 << 22;
  for (const Part& part : parts_) {
    if (part.product.factors.size() <= 2) continue;
    const auto values = part.entries<double, double>(
        [](double centre, const Doubt&) { return std::isfinite(centre) ? centre : 0; });
    for (const std::string& kept : operand_subscripts(part.walk, maps_)) {
      Shape shape;
      double size = 1;
      for (const char letter : kept) size *= shape.emplace_back(part.walk.extents().at(letter));
      if (size > kMostSums) return false;
      std::vector<double> sums(static_cast<size_t>(size));
      TermWalk(part.product, maps_, kept, shape).add_terms(values, 1.0, sums);
      const auto is_long = [&](double sum) {
        return std::abs(sum) > std::ldexp(lowest_bit_of(sum), bits);
      };
      if (std::ranges::any_of(sums, is_long)) return false;
    }
  }
  return true;
}

}  // namespace opconform
