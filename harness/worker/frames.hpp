// The harness's side of protocol.h. Nothing that a worker sends is trusted.
#pragma once

#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "harness/worker/protocol.h"
#include "properties/large/expansion.hpp"

namespace opconform {

using Bytes = std::vector<std::byte>;

struct ProtocolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct OpenRequest {
  std::string path;
  std::string class_name;
  std::map<std::string, std::string> options;
  std::vector<std::string> known_ops;
};

// What a backend says of itself, not yet checked.
struct Greeting {
  std::string name;
  std::string version;
  std::string contract;
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  int opset = 1;
  uint64_t window_bytes = 0;
};

// The window, as one frame's fields fill it. The worker's process may write to it at any time.
struct Window {
  std::span<std::byte> memory;  // empty if none is shared
  size_t used = 0;

  bool has_room(uint64_t size) const {
    return size <= memory.size() && wire_aligned(size) <= memory.size() - used;
  }
  std::span<std::byte> take(uint64_t size) {
    return memory.subspan(std::exchange(used, used + wire_aligned(size)), size);
  }
};

struct OutputForm {
  DType dtype;
  Shape shape;
};

struct Block {
  uint64_t number;
  std::span<const std::byte> elements;  // in the frame
};

// Each replaces `frame`, whose memory serves call after call.
void encode_open(const OpenRequest& request, uint64_t serial, Bytes& frame);
void encode_call(const Call& call, uint64_t serial, Bytes& frame, Window& window);
void encode_large(const large::Expansion& expansion, uint64_t serial, Bytes& frame);
void encode_close(uint64_t serial, Bytes& frame);
void encode_digest(uint64_t serial, Bytes& frame);

// These throw ProtocolError.
void check_header(const WireHeader& header, uint64_t serial);
Greeting decode_ready(std::span<const std::byte> body);
uint64_t decode_digest(std::span<const std::byte> body);
std::string decode_failed(std::span<const std::byte> body);
Reply decode_reply(std::span<const std::byte> body, Window& window);
OutputForm decode_output(std::span<const std::byte> body);
Block decode_block(std::span<const std::byte> body);

// The byte around an input and in its gaps. `is_alone`: the call has no other tensor.
std::byte filler_for(const Tensor& tensor, bool is_alone);

}  // namespace opconform
