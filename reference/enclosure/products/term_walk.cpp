#include "reference/enclosure/products/term_walk.hpp"

#include <algorithm>
#include <cctype>

#include "reference/enclosure/positions.hpp"

namespace opconform {
namespace {

// With so many elements, each in so many terms, it pays to copy them next to each other first.
constexpr int64_t kLeastRearranged = 1 << 13;
constexpr int64_t kLeastReuse = 16;
constexpr int64_t kLongEnough = 8;

// Row-major, but with the axes of these letters innermost.
Shape strides_with_innermost(const std::string& inner, const std::string& letters,
                             const Shape& shape) {
  std::vector<int64_t> axes = first_positions(std::ssize(shape));
  std::ranges::reverse(axes);
  std::ranges::stable_sort(axes, {}, [&](int64_t axis) { return inner.find(letters[axis]); });
  Shape strides(shape.size());
  for (int64_t stride = 1; const int64_t axis : axes) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

}  // namespace

TermWalk::TermWalk(const Product& product, const std::vector<IndexMap>& maps,
                   const std::string& result, const Shape& shape) {
  subscripts_.emplace_back();
  for (const char letter : product.subscripts.substr(0, product.subscripts.find("->"))) {
    letter == ',' ? subscripts_.emplace_back() : subscripts_.back() += letter;
  }
  subscripts_.push_back(result);
  std::vector<Shape> shapes;
  for (const Enclosure& factor : product.factors) shapes.push_back(factor.shape());
  shapes.push_back(shape);

  std::vector<std::string> tensors = subscripts_;
  std::string mapped;
  std::string map_letters;
  for (const IndexMap& map : maps) {
    if (product.subscripts.find(map.letter) == std::string::npos) continue;
    map_letters += map.letter;
    positions_.push_back(map.positions.centres<int64_t>());
    tensors.push_back(map.axes);
    shapes.push_back(map.positions.shape());
    mapped += map.axes;
  }

  std::string letters;
  for (size_t t = 0; t < tensors.size(); ++t) {
    for (size_t axis = 0; const char letter : tensors[t]) {
      const bool is_new = extents_.emplace(letter, shapes[t].at(axis++)).second;
      if (is_new && std::islower(letter) != 0) letters.insert(0, 1, letter);
    }
  }
  // Long inner loops matter most, and after that ones whose elements are near each other.
  const auto worth = [&](char letter) {
    return mapped.find(letter) == std::string::npos ? std::min<int64_t>(extents_[letter], 16) : 0;
  };
  std::ranges::stable_sort(letters, std::greater{}, worth);
  // A loop that looks up its places is slower, so it goes innermost only for want of a long one.
  const auto longest = std::ranges::max_element(
      letters, {}, [&](char letter) { return std::min<int64_t>(extents_[letter], 16); });
  if (!letters.empty() && worth(letters[0]) < kLongEnough &&
      extents_[*longest] > 2 * worth(letters[0]))
    std::rotate(letters.begin(), longest, longest + 1);
  for (const char letter : letters) terms_ *= extents_[letter];
  int64_t elements = 0;
  for (size_t t = 0; t < subscripts_.size(); ++t) elements += element_count(shapes[t]);
  const bool rearranges = elements >= kLeastRearranged && terms_ >= kLeastReuse * elements;
  std::vector<Shape> strides;
  for (size_t t = 0; t < tensors.size(); ++t) {
    if (!rearranges || t >= subscripts_.size()) {
      strides.push_back(row_major_strides(shapes[t]));
      continue;
    }
    strides.push_back(strides_with_innermost(letters.substr(0, 2), tensors[t], shapes[t]));
    shapes_.push_back(shapes[t]);
    strides_.push_back(strides[t]);
  }
  for (size_t t = 0; t < subscripts_.size(); ++t) {
    for (size_t map = 0; map < map_letters.size(); ++map) {
      const size_t axis = subscripts_[t].find(map_letters[map]);
      if (axis != std::string::npos) lookups_.push_back({t, map, strides[t][axis]});
    }
  }

  const Loop idle{1, Shape(tensors.size())};
  for (const char letter : letters) {
    if (extents_[letter] == 1) continue;
    if (worth(letter) == 0 && loops_.size() == 1) loops_.push_back(idle);
    Loop& loop = loops_.emplace_back(Loop{extents_[letter]});
    for (size_t t = 0; t < tensors.size(); ++t) {
      const size_t axis = tensors[t].find(letter);
      loop.strides.push_back(axis == std::string::npos ? 0 : strides[t][axis]);
    }
  }
  if (loops_.size() < 2) loops_.resize(2, idle);
  const auto moves = [&](size_t t) {
    return loops_[0].strides[t] != 0 || std::ranges::any_of(lookups_, [&](const Lookup& lookup) {
             return lookup.tensor == t && loops_[0].strides[subscripts_.size() + lookup.map] != 0;
           });
  };
  for (size_t f = 0; f < product.factors.size(); ++f) {
    (moves(f) ? moving_ : loops_[1].strides[f] != 0 ? by_row_ : fixed_).push_back(f);
  }
  moves_sum_ = moves(product.factors.size());
}

std::vector<int64_t> TermWalk::places_in(size_t tensor) const {
  return crossed_positions(whole_axes(shapes_[tensor]), strides_[tensor]);
}

TermWalk::Cursor::Cursor(const TermWalk& walk)
    : walk(walk),
      position(walk.loops_.size()),
      offsets(walk.loops_[0].strides.size()),
      places(offsets),
      steps(walk.subscripts_.size()) {
  for (size_t t = 0; t < steps.size(); ++t) restart(t);
  look_up();
}

void TermWalk::Cursor::restart(size_t tensor) {
  const auto& [extent, strides] = walk.loops_[0];
  steps[tensor].resize(extent);
  for (int64_t i = 0; i < extent; ++i) steps[tensor][i] = i * strides[tensor];
}

bool TermWalk::Cursor::advance() {
  for (size_t level = 2; level < position.size(); ++level) {
    const auto& [extent, strides] = walk.loops_[level];
    const bool wraps = ++position[level] == extent;
    const int64_t moves = wraps ? 1 - extent : 1;
    for (size_t t = 0; t < offsets.size(); ++t) places[t] = offsets[t] += moves * strides[t];
    if (!wraps) {
      look_up();
      return true;
    }
    position[level] = 0;
  }
  return false;
}

void TermWalk::Cursor::look_up() {
  const size_t first_map = walk.subscripts_.size();
  const Shape& inner = walk.loops_[0].strides;
  for (const Lookup& lookup : walk.lookups_) {
    if (inner[first_map + lookup.map] != 0) restart(lookup.tensor);
  }
  for (const auto& [tensor, map, stride] : walk.lookups_) {
    const int64_t* found = &walk.positions_[map][offsets[first_map + map]];
    const int64_t step = inner[first_map + map];
    if (step == 0) places[tensor] += stride * *found;
    for (size_t i = 0; step != 0 && i < steps[tensor].size(); ++i) {
      steps[tensor][i] += stride * found[i * step];
    }
  }
}

}  // namespace opconform
