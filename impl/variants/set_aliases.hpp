// Release 0.1.0 had the sets `core`, `second` and `third`, and `--variant` still takes those names.
#pragma once

#include <string>

namespace opconform::impl::variants {

// Which of the three selects the variant. `core` selects whatever the other two do not.
const char* set_alias_of(const std::string& variant_name);

}  // namespace opconform::impl::variants
