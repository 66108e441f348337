#include "properties/tensor/distinct.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "reference/enclosure/positions.hpp"
#include "reference/signature.hpp"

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

// A parameter with an entry for each channel lies along the named axis.
Shape broadcasting_shape(const Signature& signature, const Call& call, const Input& input) {
  const Tensor& tensor = call.tensor(input.name);
  if (input.role != Input::Role::kNamedShape || tensor.rank() == 0) return tensor.shape();
  Shape shape;
  for (const bool is_named : folded_axes(signature, call, signature.inputs[0]))
    shape.push_back(is_named ? tensor.size() : 1);
  return shape;
}

}  // namespace

decltype(Op::judge) judge_by_distinct_elements(const Op& op) {
  return [judge = op.judge, signature = op.signature](const Call& call,
                                                      const std::vector<Tensor>& outputs,
                                                      const Contract& contract, Tier tier) {
    std::vector<const Tensor*> given;
    std::vector<Shape> shapes;
    for (const Input& input : signature->inputs) {
      if (!input.is_tensor() || !call.has(input.name)) continue;
      given.push_back(&call.tensor(input.name));
      shapes.push_back(broadcasting_shape(*signature, call, input));
    }
    Shape shape;
    for (const Shape& own : shapes) shape = broadcast_shape(shape, own);
    if (outputs.size() != 1 || outputs[0].shape() != shape || outputs[0].size() < kShortest ||
        given.size() >= Combination().size())
      return judge(call, outputs, contract, tier);
    std::deque<Tensor> stretched;
    std::vector<const Tensor*> whole{outputs.data()};
    for (size_t i = 0; i < given.size(); ++i) {
      whole.push_back(given[i]->shape() == shape ? given[i]
                                                 : &stretched.emplace_back(broadcast_to(
                                                       given[i]->reshaped(shapes[i]), shape)));
    }
    const Positions kept = distinct_positions(whole);
    std::vector<Tensor> tensors;
    for (const Tensor* tensor : whole)
      tensors.push_back(gathered(*tensor, {std::ssize(kept)}, kept));
    Call shorter{call.op};
    for (auto next = tensors.begin(); const auto& [name, value] : call.args) {
      shorter.args.push_back(
          {name, std::holds_alternative<Tensor>(value) ? Value(*++next) : value});
    }
    // Each element is now a channel of its own.
    if (const Input* axis = signature->in_role(Input::Role::kAxis))
      shorter.at(axis->name) = int64_t{0};
    Verdict verdict = judge(shorter, {tensors[0]}, contract, tier);
    if (verdict.failed()) return judge(call, outputs, contract, tier);
    verdict.terms = outputs[0].size();
    return verdict;
  };
}

}  // namespace opconform::tensor
