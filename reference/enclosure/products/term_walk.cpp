#include "reference/enclosure/products/term_walk.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "reference/enclosure/positions.hpp"

namespace opconform {
namespace {

// With so many elements, each in so many terms, it pays to copy them next to each other first.
constexpr int64_t kLeastRearranged = 1 << 13;
constexpr int64_t kLeastReuse = 16;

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
  std::istringstream listed(product.subscripts.substr(0, product.subscripts.find("->")) + ",");
  for (std::string letters; std::getline(listed, letters, ',');) subscripts_.push_back(letters);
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
    places_.push_back(crossed_positions(whole_axes(shapes[t]), strides[t]));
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
    if (worth(letter) == 0 && loops_.size() < 2) loops_.resize(2, idle);
    Loop& loop = loops_.emplace_back(Loop{extents_[letter]});
    for (size_t t = 0; t < tensors.size(); ++t) {
      const size_t axis = tensors[t].find(letter);
      loop.strides.push_back(axis == std::string::npos ? 0 : strides[t][axis]);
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
