#include "properties/tensor/distinct.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "reference/enclosure/positions.hpp"

namespace opconform::tensor {

namespace {

constexpr int64_t kShortest = 1024;

template <class Bits>
void mix_in(const Tensor& tensor, std::vector<uint64_t>& hashes) {
  for (size_t flat = 0; flat < hashes.size(); ++flat) {
    Bits bits;
    std::memcpy(&bits, tensor.bytes().data() + flat * sizeof bits, sizeof bits);
    hashes[flat] = (std::rotl(hashes[flat], 29) ^ bits) * 0x9e3779b97f4a7c15;
  }
}

// A position for each combination of the tensors' elements, and at times a few for one.
Positions distinct_positions(const std::vector<Tensor>& tensors) {
  std::vector<uint64_t> hashes(tensors[0].size());
  for (const Tensor& tensor : tensors) {
    const int64_t width = size_of(tensor.dtype());
    (width == 1   ? mix_in<uint8_t>
     : width == 2 ? mix_in<uint16_t>
     : width == 4 ? mix_in<uint32_t>
                  : mix_in<uint64_t>)(tensor, hashes);
  }
  const auto are_equal = [&](int64_t one, int64_t other) {
    return hashes[one] == hashes[other] && std::ranges::all_of(tensors, [=](const Tensor& tensor) {
             const int64_t width = size_of(tensor.dtype());
             return std::memcmp(&tensor.bytes()[one * width], &tensor.bytes()[other * width],
                                width) == 0;
           });
  };
  const int bits = std::min(static_cast<int>(std::bit_width(hashes.size())) + 1, 20);
  std::vector<int32_t> slots((size_t{1} << bits) + 1, -1);
  Positions kept;
  for (int32_t flat = 0; flat < std::ssize(hashes); ++flat) {
    int32_t* slot = &slots[hashes[flat] >> (64 - bits)];
    if (*slot >= 0 && are_equal(*slot, flat)) continue;
    if (*slot >= 0 && *++slot >= 0 && are_equal(*slot, flat)) continue;
    *slot = flat;
    kept.push_back(flat);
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
    std::vector<Tensor> tensors = outputs;
    for (const Argument& argument : call.args) {
      if (const auto* tensor = std::get_if<Tensor>(&argument.value)) {
        tensors.push_back(tensor->shape() == shape ? *tensor : broadcast_to(*tensor, shape));
      }
    }
    const Positions kept = distinct_positions(tensors);
    for (Tensor& tensor : tensors) tensor = gathered(tensor, {std::ssize(kept)}, kept);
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
