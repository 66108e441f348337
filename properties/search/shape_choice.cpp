#include "properties/search/shape_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "properties/generate/builder/pairs.hpp"
#include "properties/generate/draw.hpp"
#include "properties/search/result.hpp"
#include "properties/triggers/condition.hpp"

namespace opconform {
namespace {

// From the least telling length to the most. One past a power of two has whole tiles of every
// narrower width, and then the shortest tail.
enum Edge { kNoEdge, kOneShort, kPower, kOnePast };
constexpr const char* kEdgeNames[]{"not beside", "one short of", "at", "one past"};

Edge edge_of(uint64_t length) {
  if (length < 7) return kNoEdge;
  return std::has_single_bit(length - 1)   ? kOnePast
         : std::has_single_bit(length)     ? kPower
         : std::has_single_bit(length + 1) ? kOneShort
                                           : kNoEdge;
}

uint64_t band_of(uint64_t length) { return std::bit_floor(length); }

std::vector<Shape> shapes_of(const Call& call) {
  std::vector<Shape> shapes;
  for (const Argument& argument : call.args) {
    if (const auto* tensor = std::get_if<Tensor>(&argument.value))
      shapes.push_back(tensor->shape());
  }
  return shapes;
}

std::vector<std::string> pairs_of(const Outline& outline) {
  std::vector<std::string> pairs;
  for (size_t second = 1; second < outline.traits.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      pairs.push_back(builder::pair_text(outline.traits[first], outline.traits[second]));
    }
  }
  return pairs;
}

// Greedy. A length at each edge comes first, in the band that has most cases. Then come new
// lengths, and among equals the case with most new pairs for each signature that it adds.
class Chooser {
 public:
  Chooser(const std::vector<Outline>& cases, uint64_t seed)
      : cases_(cases), order_(Stream(seed).permutation(std::ssize(cases))) {
    std::map<std::string, size_t> numbers;
    for (const Outline& outline : cases) {
      std::vector<size_t>& pairs = pairs_.emplace_back();
      for (const std::string& pair : pairs_of(outline)) {
        pairs.push_back(numbers.emplace(pair, numbers.size()).first->second);
      }
      ++cases_in_band_[band_of(outline.length)];
    }
    has_pair_.resize(numbers.size());
  }

  std::vector<int> choose(size_t limit) {
    for (int64_t best = best_within(limit); best >= 0; best = best_within(limit)) take(best);
    std::vector<int> chosen;
    for (int position = 0; position < std::ssize(cases_); ++position) {
      if (added_by(position) == 0) chosen.push_back(position);
    }
    return chosen;
  }

 private:
  using Merit = std::tuple<Edge, int, bool, double>;

  size_t added_by(int64_t position) const {
    return std::ranges::count_if(cases_[position].signatures,
                                 [&](uint64_t signature) { return !taken_.contains(signature); });
  }

  Merit merit_of(int64_t position, size_t added) const {
    const int64_t length = cases_[position].length;
    const Edge edge = edges_.contains(edge_of(length)) ? kNoEdge : edge_of(length);
    const auto pairs =
        std::ranges::count_if(pairs_[position], [&](size_t pair) { return !has_pair_[pair]; });
    return {edge, edge == kNoEdge ? 0 : cases_in_band_.at(band_of(length)),
            !lengths_.contains(length), static_cast<double>(pairs) / static_cast<double>(added)};
  }

  // -1 if no further case fits.
  int64_t best_within(size_t limit) const {
    int64_t best = -1;
    Merit most;
    for (const int64_t position : order_) {
      const size_t added = added_by(position);
      if (added == 0 || taken_.size() + added > limit) continue;
      const Merit merit = merit_of(position, added);
      if (best < 0 || merit > most) std::tie(best, most) = std::pair(position, merit);
    }
    return best;
  }

  void take(int64_t position) {
    const Outline& outline = cases_[position];
    taken_.insert(outline.signatures.begin(), outline.signatures.end());
    for (const size_t pair : pairs_[position]) has_pair_[pair] = true;
    lengths_.insert(outline.length);
    edges_.insert(edge_of(outline.length));
    cases_in_band_[band_of(outline.length)] = 0;
  }

  const std::vector<Outline>& cases_;
  const std::vector<int64_t> order_;
  std::vector<std::vector<size_t>> pairs_;  // of each case, by number
  std::map<uint64_t, int> cases_in_band_;   // 0 once one of them is taken
  std::vector<bool> has_pair_;
  Signatures taken_;
  std::set<int64_t> lengths_;
  std::set<Edge> edges_;
};

}  // namespace

Outline Outline::of(const Case& test, const Declaration& declaration) {
  Outline outline{signatures_of(test), test.choices, 0, case_size(test)};
  if (!test.choices.empty()) return outline;
  Facts facts = Facts::of(test, declaration);
  std::set<std::string>& traits = facts.statements;
  const int64_t length = facts.sizes["n"];
  traits.insert(length < 2 ? fmt::format("n: {}", length)
                           : fmt::format("n: {} to {}", band_of(length), 2 * band_of(length) - 1));
  traits.insert(fmt::format("n: {} a power of two", kEdgeNames[edge_of(length)]));
  traits.insert(fmt::format("rank: {}", facts.sizes["rank"]));
  for (size_t later = 1; later < test.calls.size(); ++later) {
    const Call& call = test.calls[later];
    const Call& before = test.calls[later - 1];
    if (signature_of(call) == signature_of(before)) continue;
    traits.insert(shapes_of(call) == shapes_of(before) ? "history: another attribute"
                                                       : "history: another shape");
  }
  outline.traits.assign(traits.begin(), traits.end());
  if (outline.signatures.size() == 1) outline.length = length;
  return outline;
}

std::vector<int> choose_shapes(const std::vector<Outline>& cases, size_t limit, uint64_t seed) {
  return Chooser(cases, seed).choose(limit);
}

std::vector<std::string> lost_pairs(const std::vector<Outline>& all,
                                    const std::vector<Outline>& kept) {
  std::set<std::string> lost;
  for (const Outline& outline : all) {
    for (std::string& pair : pairs_of(outline)) lost.insert(std::move(pair));
  }
  for (const Outline& outline : kept) {
    for (const std::string& pair : pairs_of(outline)) lost.erase(pair);
  }
  return {lost.begin(), lost.end()};
}

}  // namespace opconform
