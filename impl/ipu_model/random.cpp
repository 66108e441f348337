#include "impl/ipu_model/random.hpp"

namespace opconform::impl::ipu {
void add_random_ops(Backend&) {}
}  // namespace opconform::impl::ipu
