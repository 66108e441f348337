// The attributes that must suit a call's shapes: windows, groups, margins, bounds and the like.
#pragma once

#include "properties/generate/builder/calls/extents.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::builder {

// An option of an attribute that is drawn once the '*' axes are known.
using Shaper = std::function<Value(Stream&, const Group&)>;

// "groups": how many, or 0 for one for each channel, which then has so many outputs.
struct Groups {
  std::vector<int64_t> counts{1};
  int64_t multiplier = 1;
};

// "like axes": how many of the signature's pairs are equal.
using LikePairs = int;

// "form of ...", for a tensor whose named axes may broadcast.
enum class Form { kWhole, kLastTwo, kSomeOnes, kAllOnes };

Table shaping_choices(const Signature& signature);
// Whether this is a mode of padding that takes only the axes after the first two.
bool pads_images(const Signature& signature, const Input& input, const Value& sample);

// The windows of a convolution or a pooling, one for each spatial axis.
class Windows {
 public:
  // The larger the extents, the narrower the windows of the outer axes.
  Windows(Stream& stream, const Signature& signature, const Chosen& chosen, Extents extents);

  Shape kernel() const { return std::get<IntList>(list("kernel")); }
  Value list(std::string_view name) const;
  // The fewest positions that the larger of the input and the result can have.
  int64_t least_input() const;
  // An input that has room for the windows, and whose work is about that of `drawn` outputs. If
  // `is_roomy`, it has room for a few along each axis.
  Shape input_near(Stream& stream, Shape drawn, bool is_roomy) const;

 private:
  std::vector<Window> windows_;  // with the output padding in `output`
  bool is_global_;
};

}  // namespace opconform::builder
