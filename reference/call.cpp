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

}  // namespace opconform
