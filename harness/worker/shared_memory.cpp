#include "harness/worker/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/worker/protocol.h"

namespace opconform {
namespace {

// A new page costs several times its copying, so these stay. They hold 2^22 float32 values.
constexpr size_t kKeptSharedBytes = 1 << 24;

// A file past `ulimit -f` raises SIGXFSZ. Under `ulimit -v`, the tensors need the addresses more.
bool limits_allow_sharing() {
  rlimit file{};
  rlimit addresses{};
  return getrlimit(RLIMIT_FSIZE, &file) == 0 && file.rlim_cur >= kWireWindowBytes &&
         getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur == RLIM_INFINITY;
}

}  // namespace

SharedMemory::SharedMemory() {
  if (!limits_allow_sharing()) return;
  // It takes no room in /dev/shm, and no memory until a page is touched.
  Descriptor file(memfd_create("opconform-window", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // Unsealed, a backend could cut the file short, and the harness would die of SIGBUS.
  if (file.number() < 0 || ftruncate(file.number(), kWireWindowBytes) != 0 ||
      fcntl(file.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return;
  }
  void* start =
      mmap(nullptr, kWireWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
  if (start == MAP_FAILED) return;
  madvise(start, kWireWindowBytes, MADV_DONTDUMP);
  bytes_ = {static_cast<std::byte*>(start), kWireWindowBytes};
  file_ = std::move(file);
}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void SharedMemory::give_back(size_t used) {
  if (used <= kKeptSharedBytes) return;
  const std::span rest = bytes_.subspan(kKeptSharedBytes);
  madvise(rest.data(), rest.size(), MADV_REMOVE);
}

}  // namespace opconform
