// The elements of an enclosure, in a scalar of choice. Wide is many times slower to store than
// double, which has bits and range to spare for every type but float64.
#pragma once

#include <vector>

#include "reference/enclosure/enclosure.hpp"

namespace opconform {

template <class H>
struct IntervalIn {
  H centre = 0;
  H radius = 0;
  unsigned also = 0;
  bool slack = false;

  // The largest magnitude of its finite values.
  H reach() const { return std::abs(centre) + radius; }
};

// Reads them. S is the scalar that holds the centres.
template <class S>
class IntervalsOf {
 public:
  explicit IntervalsOf(const Enclosure& x)
      : x_(x), centres_(x.centres<S>()), doubts_(x_.doubts()) {}

  template <class H = S>
  IntervalIn<H> at(int64_t flat) const {
    const auto centre = static_cast<H>(centres_[flat]);
    if (doubts_.empty()) return {centre};
    const Doubt& doubt = doubts_[flat];
    return {centre, static_cast<H>(doubt.radius), doubt.also, doubt.slack};
  }

 private:
  Enclosure x_;
  std::vector<S> centres_;
  std::span<const Doubt> doubts_;
};

// Writes them, in any order.
template <class S>
class IntervalWriter {
 public:
  IntervalWriter(DType dtype, Shape shape)
      : dtype_(dtype), shape_(std::move(shape)), centres_(element_count(shape_)) {}

  template <class H>
  void set(int64_t flat, const IntervalIn<H>& interval) {
    centres_[flat] = static_cast<S>(interval.centre);
    if (interval.radius == 0 && interval.also == 0) return;
    if (doubts_.empty()) doubts_.resize(centres_.size());
    Doubt& doubt = doubts_[flat];
    doubt.radius = interval.radius;
    doubt.also = interval.also;
    doubt.slack = interval.slack;
  }

  Enclosure enclosure() && { return {dtype_, shape_, std::move(centres_), std::move(doubts_)}; }

 private:
  DType dtype_;
  Shape shape_;
  std::vector<S> centres_;
  std::vector<Doubt> doubts_;
};

}  // namespace opconform
