#include "harness/worker/large_answer.hpp"

namespace opconform {

std::optional<Reply> LargeAnswer::take(uint64_t kind, std::span<const std::byte> body) {
  if (kind == kWireBlock) {
    const Block block = decode_block(body);
    if (digester_ && !digester_->add(block.number, block.elements)) {
      throw ProtocolError("a block is out of order, or of the wrong size");
    }
    return std::nullopt;
  }
  end_output();
  if (kind == kWireOutput) {
    begin_output(decode_output(body));
    return std::nullopt;
  }
  if (kind != kWireReply) throw ProtocolError("the frame does not answer LARGE");
  Window none;
  Reply reply = decode_reply(body, none);
  reply.outputs = std::move(digests_.outputs);
  return reply;
}

void LargeAnswer::begin_output(const OutputForm& form) {
  if (outputs_ == kWireMaxOutputs) throw ProtocolError("there are too many outputs");
  if (outputs_ < results_.size() && form.shape == results_[outputs_].shape) {
    digester_.emplace(results_[outputs_], form.dtype);
  } else {
    large::Digest{form.shape}.add_to(digests_);
  }
  ++outputs_;
}

void LargeAnswer::end_output() {
  if (!digester_) return;
  const std::optional<large::Digest> digest = digester_->finish();
  if (!digest) throw ProtocolError("an output lacks some of its blocks");
  digest->add_to(digests_);
  digester_.reset();
}

}  // namespace opconform
