#include "reference/enclosure/term_walk.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace opconform {

TermWalk::TermWalk(const Product& product, const std::vector<IndexMap>& maps,
                   const std::string& result, const Shape& shape) {
  std::istringstream listed(product.subscripts.substr(0, product.subscripts.find("->")) + ",");
  for (std::string letters; std::getline(listed, letters, ',');) subscripts_.push_back(letters);
  subscripts_.push_back(result);
  std::vector<Shape> shapes;
  for (const Enclosure& factor : product.factors) shapes.push_back(factor.shape());
  shapes.push_back(shape);

  std::vector<std::string> tensors = subscripts_;
  std::string mapped;
  for (const IndexMap& map : maps) {
    if (product.subscripts.find(map.letter) == std::string::npos) continue;
    for (size_t t = 0; t < subscripts_.size(); ++t) {
      const size_t axis = subscripts_[t].find(map.letter);
      if (axis == std::string::npos) continue;
      lookups_.push_back({t, positions_.size(), row_major_strides(shapes[t])[axis]});
    }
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
  const Loop idle{1, Shape(tensors.size())};
  for (const char letter : letters) {
    terms_ *= extents_[letter];
    if (extents_[letter] == 1) continue;
    if (worth(letter) == 0 && loops_.size() < 2) loops_.resize(2, idle);
    Loop& loop = loops_.emplace_back(Loop{extents_[letter]});
    for (size_t t = 0; t < tensors.size(); ++t) {
      const size_t axis = tensors[t].find(letter);
      loop.strides.push_back(axis == std::string::npos ? 0 : row_major_strides(shapes[t])[axis]);
    }
  }
  if (loops_.size() < 2) loops_.resize(2, idle);
  for (size_t f = 0; f < product.factors.size(); ++f) {
    (loops_[0].strides[f] != 0   ? moving_
     : loops_[1].strides[f] != 0 ? by_row_
                                 : fixed_)
        .push_back(f);
  }
}

TermWalk::Cursor::Cursor(const TermWalk& walk)
    : walk(walk),
      position(walk.loops_.size()),
      offsets(walk.loops_[0].strides.size()),
      places(offsets) {
  look_up();
}

bool TermWalk::Cursor::advance() {
  for (size_t level = 2; level < position.size(); ++level) {
    const auto& [extent, strides] = walk.loops_[level];
    const bool wraps = ++position[level] == extent;
    const int64_t steps = wraps ? 1 - extent : 1;
    for (size_t t = 0; t < offsets.size(); ++t) places[t] = offsets[t] += steps * strides[t];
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
  for (const auto& [tensor, map, stride] : walk.lookups_) {
    places[tensor] += stride * walk.positions_[map][offsets[first_map + map]];
  }
}

}  // namespace opconform
