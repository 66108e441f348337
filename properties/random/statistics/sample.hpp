// A random op's output: the exact checks on it, and the form that the statistics read.
#pragma once

#include <string>
#include <vector>

#include "properties/random/envelope.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// Whether each element of a real tensor is a value that the generator may give.
Verdict judge_range(std::string_view name, const Tensor& output, const Uniform& uniform,
                    const Contract& contract);
// The output's form and range, with its histogram.
Verdict judge_uniform(std::string_view name, const Tensor& output, const Uniform& uniform,
                      const Contract& contract);

struct Sample {
  // Of an output that has passed judge_uniform.
  Sample(std::string name, const Tensor& output, const Uniform& uniform, const Contract& contract);

  int64_t size() const { return std::ssize(units); }
  // Which of `parts` equal parts of the range holds this element. `parts` is a power of two.
  int64_t part(int64_t flat, int64_t parts) const {
    return static_cast<int64_t>(units[flat] * static_cast<double>(parts));
  }
  bool operator==(const Sample&) const = default;

  std::string name;
  Envelope envelope;
  // The elements in row-major order, with the range mapped to [0, 1).
  std::vector<double> units;
};

// Whether statistics can say anything of such an output.
bool is_testable(const Uniform& uniform, const Contract& contract);

// The part of a seed that the contract says counts.
uint64_t declared_bits(uint64_t seed, const Contract& contract);

}  // namespace opconform
