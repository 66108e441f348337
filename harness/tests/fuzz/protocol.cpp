// Whatever a worker sends is decoded or refused with ProtocolError.
#include <cstdlib>
#include <cstring>

#include "harness/worker/frames.hpp"

namespace opconform {
namespace {

template <class Step>
void try_decoding(Step step) {
  try {
    step();
  } catch (const ProtocolError&) {
    // The one way to refuse.
  }
}

void fuzz(std::span<const std::byte> data) {
  try_decoding([&] {
    // Small, so that a short reply can reach its end, where the sanitizer watches.
    Bytes shared(256);
    Window window{shared};
    size_t allocated = 0;
    for (const Tensor& output : decode_reply(data, window).outputs) {
      allocated += output.bytes().size();
    }
    if (window.used > shared.size() || allocated > data.size() + window.used) std::abort();
  });
  try_decoding([&] { decode_ready(data); });
  try_decoding([&] { decode_failed(data); });
  if (WireHeader header{}; data.size() >= sizeof header) {
    std::memcpy(&header, data.data(), sizeof header);
    try_decoding([&] { check_header(header, 1); });
  }
}

}  // namespace
}  // namespace opconform

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  opconform::fuzz(std::as_bytes(std::span(data, size)));
  return 0;
}
