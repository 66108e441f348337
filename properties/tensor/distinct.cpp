#include "properties/tensor/distinct.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "reference/enclosure/positions.hpp"

namespace opconform::tensor {

namespace {

constexpr int64_t kShortest = 1024;
constexpr int64_t kRun = 512;

// The bits of one position's elements, in the output and in each input.
using Combination = std::array<uint64_t, 4>;

template <class Bits>
void read_into(std::span<Combination> combinations, size_t place, const std::byte* elements) {
  for (Combination& combination : combinations) {
    Bits bits;
    std::memcpy(&bits, elements, sizeof bits);
    combination[place] = bits;
    elements += sizeof bits;
  }
}

// A position for each combination of the tensors' elements, and at times a few for one.
Positions distinct_positions(const std::vector<const Tensor*>& tensors) {
  const int64_t size = tensors[0]->size();
  const int bits = std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(size))), 16);
  std::vector<int32_t> slots((size_t{1} << bits) + 1, -1);
  std::vector<Combination> seen;
  Positions kept;
  std::vector<Combination> block;
  for (int64_t first = 0; first < size; first += kRun) {
    block.resize(std::min(kRun, size - first));
    for (size_t t = 0; t < tensors.size(); ++t) {
      const int64_t width = size_of(tensors[t]->dtype());
      (width == 1   ? read_into<uint8_t>
       : width == 2 ? read_into<uint16_t>
       : width == 4 ? read_into<uint32_t>
                    : read_into<uint64_t>)(block, t, &tensors[t]->bytes()[first * width]);
    }
    for (int64_t flat = first - 1; const Combination& own : block) {
      ++flat;
      const auto is_at = [&](int32_t slot) {
        const Combination& other = seen[slot];
        return ((own[0] ^ other[0]) | (own[1] ^ other[1]) | (own[2] ^ other[2]) |
                (own[3] ^ other[3])) == 0;
      };
      uint64_t hash = 0;
#pragma GCC unroll 4
      for (const uint64_t part : own) hash = (std::rotl(hash, 29) ^ part) * 0x9e3779b97f4a7c15;
      int32_t* slot = &slots[hash >> (64 - bits)];
      if (*slot >= 0 && is_at(*slot)) continue;
      if (*slot >= 0 && *++slot >= 0 && is_at(*slot)) continue;
      *slot = static_cast<int32_t>(seen.size());
      seen.push_back(own);
      kept.push_back(flat);
    }
  }
  return kept;
}

}  // namespace

decltype(Op::judge) judge_by_distinct_elements(const Op& op) {
  return [judge = op.judge](const Call& call, const std::vector<Tensor>& outputs,
                            const Contract& contract, Tier tier) {
    Shape shape;
    for (const Argument& argument : call.args) {
      if (const auto* tensor = std::get_if<Tensor>(&argument.value))
        shape = broadcast_shape(shape, tensor->shape());
    }
    if (outputs.size() != 1 || outputs[0].shape() != shape || outputs[0].size() < kShortest)
      return judge(call, outputs, contract, tier);
    std::deque<Tensor> stretched;
    std::vector<const Tensor*> whole{outputs.data()};
    for (const Argument& argument : call.args) {
      if (const auto* tensor = std::get_if<Tensor>(&argument.value)) {
        whole.push_back(tensor->shape() == shape
                            ? tensor
                            : &stretched.emplace_back(broadcast_to(*tensor, shape)));
      }
    }
    if (whole.size() > Combination().size()) return judge(call, outputs, contract, tier);
    const Positions kept = distinct_positions(whole);
    std::vector<Tensor> tensors;
    for (const Tensor* tensor : whole)
      tensors.push_back(gathered(*tensor, {std::ssize(kept)}, kept));
    Call shorter{call.op};
    for (auto next = tensors.begin(); const auto& [name, value] : call.args) {
      shorter.args.push_back(
          {name, std::holds_alternative<Tensor>(value) ? Value(*++next) : value});
    }
    Verdict verdict = judge(shorter, {tensors[0]}, contract, tier);
    if (verdict.failed()) return judge(call, outputs, contract, tier);
    verdict.terms = outputs[0].size();
    return verdict;
  };
}

}  // namespace opconform::tensor
