#include "reference/random/uniform.hpp"

#include <algorithm>
#include <cmath>

#include "reference/errors.hpp"

namespace opconform {

void validate(const Uniform& uniform) {
  const auto& [shape, dtype, low, high] = uniform;
  require_valid(std::ranges::all_of(shape, [](int64_t extent) { return extent >= 0; }),
                "shape {} has a negative extent", to_string(shape));
  element_count(shape);
  require_valid(is_real(dtype), "the result's type is {}, not floating-point", name_of(dtype));
  require_valid(std::isfinite(round_to(dtype, low)) && std::isfinite(round_to(dtype, high)),
                "low = {} and high = {} are not both finite in {}", low, high, name_of(dtype));
  require_valid(round_to(dtype, low, Direction::kUp) < high, "no {} lies in [{}, {})",
                name_of(dtype), low, high);
}

Uniform uniform_of(const Call& call) {
  const bool like = call.op == "random_uniform_like";
  Uniform uniform{
      like ? call.tensor("x").shape() : call.get<IntList>("shape"),
      call.has("dtype") ? dtype_named(call.get<std::string>("dtype")) : call.tensor("x").dtype(),
      call.get<double>("low"), call.get<double>("high")};
  validate(uniform);
  return uniform;
}

}  // namespace opconform
