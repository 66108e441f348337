#include "properties/search/backend.hpp"

namespace opconform {

std::vector<Reply> run_case(const Case& test, Backend& backend) {
  const auto is_fatal = [](const Reply& reply) { return reply.status >= Reply::Status::kCrashed; };
  for (const Call& call : test.prelude) {
    if (Reply reply = backend.call(call); is_fatal(reply)) return {std::move(reply)};
  }
  std::vector<Reply> replies;
  for (const Call& call : test.calls) {
    if (is_fatal(replies.emplace_back(backend.call(call)))) break;
  }
  return replies;
}

}  // namespace opconform
