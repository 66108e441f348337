// Writes a tensor whose elements are folded into outputs. Values are copied from a palette, a short
// tensor of the input's type, so that an element costs no conversion.
#pragma once

#include <span>

#include "properties/generate/draw.hpp"
#include "reference/enclosure/grouping.hpp"
#include "reference/signature.hpp"

namespace opconform::builder {

constexpr int64_t kPaletteSize = 256;  // at most
// With this many outputs, plant() tries both ends, the middle and the last power of two.
constexpr int64_t kLandmarks = 8;

class Canvas {
 public:
  // x is all zero. `variety` picks among a sort's own forms.
  Canvas(Tensor& x, const std::vector<bool>& folded, Fold fold, DType result, Draw& draw,
         int variety);

  DType dtype() const { return x_.dtype(); }
  int64_t outputs() const { return grouping.outputs(); }
  int64_t length() const { return grouping.length(); }
  int64_t size() const { return x_.size(); }

  // Sets the elements from `first` on to these entries of the palette.
  void paint(int64_t first, const Tensor& palette, std::span<const uint8_t> entries);
  void put(int64_t output, int64_t term, const Tensor& palette, int64_t entry);
  void set(int64_t output, int64_t term, double value) {
    x_.set_real(grouping.flat_of(output, term), value);
  }
  // Sets each element to value_of(output, term), which is a double or an int64_t.
  template <class Function>
  void each(Function value_of) {
    using Number =
        std::conditional_t<std::is_integral_v<decltype(value_of(0, 0))>, int64_t, double>;
    if (size() == 0) return;
    // A run is converted far faster than its elements are.
    std::vector<Number> values(size());
    const std::vector<int32_t> offsets = offsets_of_terms();
    for (int64_t output = 0; output < outputs(); ++output) {
      Number* first = &values[grouping.flat_of(output, 0)];
      for (int64_t term = 0; term < length(); ++term) first[offsets[term]] = value_of(output, term);
    }
    x_.write(0, std::span<const Number>(values));
  }
  // Sets every element to a random entry.
  void fill(const Tensor& palette);
  // Sets one term of most outputs to a random entry. Where the outputs outnumber the terms, every
  // position gets its turn. If `paired`, a second term often gets the entry's neighbour, entry ^ 1.
  void plant(const Tensor& palette, bool paired = false);
  // Sets every term of some outputs to random entries.
  void flood(const Tensor& palette);

  const Contract& contract;
  const Grouping grouping;
  const Fold fold;
  const DType result;
  Stream& random;
  const int variety;

 private:
  // From the first term of any output.
  std::vector<int32_t> offsets_of_terms() const;
  // length() for none.
  int64_t deciding_term(int64_t output);

  Tensor& x_;
};

}  // namespace opconform::builder
