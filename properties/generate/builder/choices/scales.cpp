#include "properties/generate/builder/choices/scales.hpp"

#include <algorithm>
#include <array>

#include "properties/generate/values/indices.hpp"

namespace opconform::builder {

Scale rows(Lengths terms, Span outputs, Cost cost) {
  return {.axes = {{'#', terms}}, .others = outputs, .budget = 0, .cost = cost};
}

Scales few_and_up_to(int64_t terms, int64_t elements) {
  return {rows({1, 4}, {16, 130}), {{{'#', {1, terms}}}, {2, 200}, kElementCost * elements}};
}

Scales every_length_to(int64_t terms) {
  Scales scales;
  for (int64_t n = 1; n <= terms; ++n) scales.push_back(rows(at(n), {n + 1, n + 1}));
  return scales;
}

Scales beside_powers(int64_t first, int64_t last, Span outputs) {
  Scales scales;
  for (int64_t power = first; power <= last; power *= 2) {
    for (const int64_t n : {power - 1, power, power + 1}) scales.push_back(rows(at(n), outputs));
  }
  return scales;
}

Scales doublings(int64_t first, int64_t last, double share) {
  Scales scales;
  for (int64_t power = first; power <= last; power *= 2) {
    const auto more = static_cast<int64_t>(share * static_cast<double>(power));
    scales.push_back(rows({power, power + more}, {2, std::clamp<int64_t>(last / power, 2, 40)}));
  }
  return scales;
}

Scales threaded() { return {rows(past(k2To16), {2, 2}, Cost::kHigh)}; }

Pin every_placement_to(int rank) {
  Pin pin{"placement"};
  for (int axes = 1; axes <= rank; ++axes) {
    pin.meanings.emplace_back(Placement{std::string(axes, '#'), true});
    for (int set = 1; set < 1 << axes; ++set) {
      std::string pattern;
      for (int axis = 0; axis < axes; ++axis) pattern += (set >> axis & 1) != 0 ? '#' : '*';
      pin.meanings.emplace_back(Placement{pattern});
    }
  }
  return pin;
}

Scale long_axis(char axis, int tier) {
  constexpr std::array<Lengths, kTiers> kLengths{{{65, 160},
                                                  {64, 512, 64},
                                                  {257, 600},
                                                  {1024, 4096, 1024},
                                                  {1025, 2304},
                                                  {4097, 5500},
                                                  {8193, 18'432},
                                                  {k2To16 + 257, 70'000}}};
  const Lengths lengths = kLengths.at(tier);
  // One position on another axis would hide how it is indexed, but the longest cannot afford two.
  const Span others{lengths.low > 8192 ? 1 : 2, 9};
  const Cost cost = lengths.low > 8192 ? Cost::kHighest : lengths.low > 4096 ? Cost::kHigh : Cost{};
  return {{{axis, lengths}}, others, 150'000, {1, 9}, {1, 3}, cost};
}

Scale star(Scale scale, char nodes, Pattern direction) {
  const Lengths edges = scale.axes[0].second;
  scale.axes.emplace_back(nodes, at(std::min(edges.low + 1, kLargestDenseMatrix / edges.high)));
  scale.pins.push_back({"indices", {direction}});
  return scale;
}

Scale ladder(char edges, char nodes) {
  constexpr int64_t kRungs = 24;  // the top one is 513
  int64_t count = 0;
  for (int64_t rung = 0; rung < kRungs; ++rung) count += ladder_degree(rung);
  return {.axes = {{edges, at(count)}, {nodes, at(kRungs)}},
          .others = {1, 2},
          .pins = {{"indices", {Pattern::kLadder}}}};
}

Scales blocks(char in, char out) {
  constexpr Lengths kWhole{16, 64, 16};
  constexpr Lengths kRagged{17, 70};
  Scales scales;
  for (const auto& [ins, outs] : {std::pair(at(16), at(16)),
                                  {kWhole, kWhole},
                                  {kRagged, kRagged},
                                  {kWhole, kRagged},
                                  {kRagged, kWhole}}) {
    scales.push_back({{{in, ins}, {out, outs}}, {32, 600}, 1'000'000, {2, 6}});
  }
  return scales;
}

Scales bands(char batch, char in, char out) {
  const auto band = [](int64_t top) { return Lengths{top / 2 + 1, top}; };
  Scales scales;
  for (int64_t top = 8; top <= 128; top *= 2) {
    for (const char axis : {in, out}) {
      scales.push_back({{{batch, {129, 288}}, {axis, band(top)}}, {2, 3}, 400'000});
    }
  }
  for (const int64_t ins : {32, 64, 128}) {
    for (const int64_t outs : {32, 64, 128}) {
      scales.push_back({{{in, band(ins)}, {out, band(outs)}}, {2, 6}, 400'000});
    }
  }
  return scales;
}

}  // namespace opconform::builder
