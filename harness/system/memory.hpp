// The allocator of the gate's own process.
#pragma once

#ifdef OPCONFORM_MIMALLOC
#include <mimalloc.h>
#endif

namespace opconform {

// Each case frees megabytes that the next one asks for. By default they would go back to the kernel
// in between.
inline void keep_freed_memory() {
#ifdef OPCONFORM_MIMALLOC
  constexpr long kMilliseconds = 500;
  mi_option_set(mi_option_decommit_delay, kMilliseconds);
#endif
}

}  // namespace opconform
