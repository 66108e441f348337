// A tensor of all that a backend may compute while it keeps its contract.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "reference/enclosure/arithmetic.hpp"
#include "reference/precise.hpp"

namespace opconform {

// How far a backend's value of one element may be from the centre.
struct Doubt {
  enum Also : unsigned {
    kNan = 1,
    kPlusInfinity = 2,
    kMinusInfinity = 4,
    kAnyFinite = 8,
    kAnyTiny = 16,  // any value that may be flushed
  };

  // Either the centre is exact in every tier, or the radius is at least one rounding of it.
  Wide radius = 0;
  // Above 0 if, despite its radius, the element is exact as a factor of an exact sum: a power of
  // two that divides it. An element without a radius is exact, and has its lowest bit instead.
  double quantum = 0;
  unsigned also = 0;
  // The radius is as large as the terms themselves, so this element proves nothing.
  bool slack = false;

  bool is_none() const { return radius == 0 && also == 0; }
  // Admits what follows when an intermediate overflows upward, downward or both.
  void allow_overflow(bool upward, bool downward, const Step& step);
};

// One element, before its last rounding. The comparison adds that rounding, with whatever the
// contract allows there: its direction, a flush to zero, and the ways to overflow.
struct Interval : Doubt {
  Wide centre = 0;  // may be infinite or NaN
};

// It never changes, and copies share their elements.
class Enclosure {
 public:
  // Exactly this tensor. The first form refers to it, so that a long input is not copied.
  Enclosure(const Tensor& tensor) : Enclosure(tensor.dtype(), tensor.shape(), &tensor) {}
  Enclosure(Tensor&& tensor);
  using Centres = std::variant<const Tensor*, Tensor, std::vector<double>, std::vector<Wide>,
                               std::vector<Precise>>;
  // There is a doubt for each element, or none at all.
  Enclosure(DType dtype, Shape shape, Centres centres, std::vector<Doubt> doubts = {});
  // Any value at all.
  static Enclosure unknown(DType dtype, const Shape& shape);
  // The same centres.
  Enclosure with(DType dtype, std::vector<Doubt> doubts) const;
  // A result with several right answers, whose row i may be any of these rows from first_rows[i] up
  // to first_rows[i + 1]. All results of a call that have a choice must make the same one.
  Enclosure among(std::vector<int64_t> first_rows) const;
  Enclosure reshaped(Shape shape) const;
  // These rows.
  Enclosure take(const std::vector<int64_t>& rows) const;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return element_count(shape_); }
  // The centres, unless they were computed in a scalar of the reference.
  const Tensor* tensor() const;
  // Whether a double holds each centre exactly.
  bool fits_doubles() const;
  const std::vector<int64_t>& first_rows() const { return first_rows_; }
  const std::vector<Doubt>& doubts() const { return *doubts_; }

  // Number is double, Wide, Precise, or int64_t for a bool or integer tensor.
  template <class Number>
  std::vector<Number> centres(int64_t first, int64_t count) const;
  template <class Number>
  std::vector<Number> centres() const {
    return centres<Number>(0, size());
  }
  std::vector<Interval> intervals() const;
  // Each centre, correctly rounded.
  Tensor rounded() const;

 private:
  DType dtype_;
  Shape shape_;
  std::shared_ptr<const Centres> centres_;
  std::shared_ptr<const std::vector<Doubt>> doubts_;
  std::vector<int64_t> first_rows_;
};

// Elements are visited in blocks of this many, so that a long tensor is never widened whole.
constexpr int64_t kBlock = 2048;

// Calls visit(flat, centre) for each element in turn.
template <class Number, class Visit>
void for_each_centre(const Enclosure& x, Visit visit) {
  for (int64_t flat = 0, size = x.size(); flat < size;) {
    for (const Number& centre : x.centres<Number>(flat, std::min(kBlock, size - flat))) {
      visit(flat++, centre);
    }
  }
}

}  // namespace opconform
