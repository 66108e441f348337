// The frames that answer a large call, made into a Reply of digests.
#pragma once

#include "harness/worker/frames.hpp"
#include "properties/large/digest.hpp"

namespace opconform {

class LargeAnswer {
 public:
  explicit LargeAnswer(const std::vector<large::Tiling>& results) : results_(results) {}

  // Returns the reply once its last frame has come. Throws ProtocolError.
  std::optional<Reply> take(uint64_t kind, std::span<const std::byte> body);

 private:
  void begin_output(const OutputForm& form);
  void end_output();

  const std::vector<large::Tiling>& results_;
  size_t outputs_ = 0;
  std::optional<large::Digester> digester_;  // none while an output has the wrong shape
  Reply digests_;
};

}  // namespace opconform
