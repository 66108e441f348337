#include "reference/call.hpp"

#include <algorithm>
#include <utility>

#include "reference/errors.hpp"

namespace opconform {

const Value& Call::at(std::string_view name) const {
  const auto found = std::ranges::find(args, name, &Argument::name);
  if (found == args.end()) throw UserError(fmt::format("{} lacks the argument '{}'", op, name));
  return found->value;
}

Value& Call::at(std::string_view name) { return const_cast<Value&>(std::as_const(*this).at(name)); }

std::optional<size_t> Call::twin_of(size_t position) const {
  const auto is_listed = [&](size_t i) { return std::ranges::count(twins, args.at(i).name) > 0; };
  if (!is_listed(position) || !std::holds_alternative<Tensor>(args[position].value)) {
    return std::nullopt;
  }
  for (size_t i = 0; i < position; ++i) {
    if (is_listed(i) && args[i].value == args[position].value) return i;
  }
  return std::nullopt;
}

}  // namespace opconform
