#include "properties/large/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace opconform::large {
namespace {

// Every part comes at least once. After that the order is random, and so has no period.
std::vector<uint8_t> random_order(int64_t parts, Stream& stream) {
  std::vector<uint8_t> order(parts);
  std::iota(order.begin(), order.begin() + kParts, 0);
  std::generate(order.begin() + kParts, order.end(), [&] { return stream.integer(0, kParts - 1); });
  return order;
}

// One at the start, one in each later quarter, and two past the power of two.
std::vector<uint8_t> needles(int64_t parts, Stream& stream) {
  static_assert(kParts == 7);
  std::vector<uint8_t> order(parts);
  order[0] = 1;
  for (int64_t quarter = 1; quarter < 4; ++quarter) {
    order[parts * quarter / 4 + stream.integer(0, parts / 16)] = quarter + 1;
  }
  order[parts - 2] = 5;
  order[parts - 1] = 6;
  return order;
}

Tiling tiled(DType dtype, Shape shape, int axis, const std::vector<uint8_t>& order) {
  const int64_t outer = element_count({shape.begin(), shape.begin() + axis});
  Tiling tiling{dtype, shape, element_count(shape) / outer / kParts};
  tiling.shape[axis] = shape[axis] / kParts * std::ssize(order);
  for (int64_t i = 0; i < outer; ++i) {
    for (const uint8_t part : order) tiling.keys.push_back(i * kParts + part);
  }
  return tiling;
}

// Every other index goes to one of the last parts, which lie past the power of two.
void move_indices(Tensor& index, int64_t extent, const std::vector<uint8_t>& order,
                  Stream& stream) {
  const int64_t length = extent / kParts;
  const int64_t last = std::ssize(order) - 1;
  for (int64_t i = 0; i < index.size(); ++i) {
    int64_t place = stream.integer(i % 2 == 0 ? last - last / 128 : kParts, last);
    while (order[place] != index.integer(i) / length) --place;
    index.set_integer(i, place * length + index.integer(i) % length);
  }
}

}  // namespace

Expansion::Expansion(const Recipe& given, Call call) : recipe(given), sent(std::move(call)) {
  using enum Form;
  const Scheme& scheme = *recipe.scheme;
  Stream stream(~recipe.seed);
  const bool has_needles = scheme.form == kNeedles || scheme.form == kPosition;
  order = (has_needles ? needles : random_order)(recipe.parts, stream);
  for (const auto& [name, axis] : scheme.tiled) {
    inputs[name] = tiled(sent.tensor(name).dtype(), sent.tensor(name).shape(), axis, order);
  }
  if (scheme.form == kLookUp) {
    move_indices(sent.tensor("index"), sent.tensor("x").extent(0), order, stream);
  }
  std::vector<uint8_t> result_order = order;
  if (scheme.form == kReversed) {
    std::transform(order.rbegin(), order.rend(), result_order.begin(),
                   [](uint8_t part) { return kParts - 1 - part; });
  }
  const bool results_grow =
      scheme.form == kRepeated || scheme.form == kReversed || scheme.form == kSamples;
  for (const auto& [dtype, shape] : recipe.model().results) {
    results.push_back(results_grow ? tiled(dtype, shape, scheme.result_axis, result_order)
                                   : Tiling{dtype, shape, element_count(shape), {0}});
  }
  if (scheme.form == kSamples) sent.at("shape") = results[0].shape;
}

int64_t Expansion::bytes() const {
  int64_t total = 0;
  for (const auto& [name, input] : inputs) total += input.bytes();
  for (const Tiling& result : results) total += result.bytes();
  return total;
}

int64_t Expansion::most_elements() const {
  int64_t most = 0;
  for (const auto& [name, input] : inputs) most = std::max(most, input.size());
  for (const Tiling& result : results) most = std::max(most, result.size());
  return most;
}

std::optional<std::string> argument_text(const Call& call, const std::string& name) {
  const Expansion expansion(call);
  if (name == "index" && expansion.recipe.scheme->form == Form::kLookUp) {
    const std::vector<int64_t> index = expansion.sent.tensor(name).integers();
    return fmt::format("{} [{}], from {} to {}", name_of(call.tensor(name).dtype()), index.size(),
                       std::ranges::min(index), std::ranges::max(index));
  }
  if (name == "shape") return to_string(expansion.sent.get<IntList>(name));
  const auto input = expansion.inputs.find(name);
  if (input == expansion.inputs.end()) return std::nullopt;
  return fmt::format("{} {}", name_of(input->second.dtype), to_string(input->second.shape));
}

void raise_sizes(const Call& call, std::map<std::string, int64_t>& sizes) {
  const Expansion expansion(call);
  for (const auto& [name, input] : expansion.inputs) {
    const int64_t length = call.op.starts_with("reduce_")
                               ? input.size() / expansion.results[0].size()
                               : std::ranges::max(input.shape);
    sizes["n"] = std::max(sizes["n"], length);
    sizes["elements"] = std::max(sizes["elements"], input.size());
  }
}

std::string reach_of(const Call& call) {
  const auto most = static_cast<uint64_t>(Expansion(call).most_elements());
  return fmt::format("elements > 2^{}", std::bit_width(most - 1) - 1);
}

}  // namespace opconform::large
