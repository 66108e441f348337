#include "harness/worker/host/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/worker/host/wire.h"

enum {
  kAlignment = 256,
  kGuardBytes = 1024,
  kFenceBytes = 1 << 20, /* a multiple of any page size */
  kMinChunkBytes = 1 << 20,
  kHugeChunkBytes = 1 << 29
};

typedef struct Chunk {
  unsigned char* data;
  size_t size;
  struct Chunk* next;
} Chunk;

static Chunk first;
static Chunk* current = &first;
static size_t used; /* of the current chunk */

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static void remap(Chunk* chunk, size_t size) {
  const size_t fences = 2 * (size_t)kFenceBytes;
  if (chunk->data != NULL) munmap(chunk->data - kFenceBytes, chunk->size + fences);
  chunk->size = round_up(size, kMinChunkBytes);
  unsigned char* mapping =
      mmap(NULL, chunk->size + fences, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) give_up("out of memory");
  chunk->data = mapping + kFenceBytes;
  if (mprotect(chunk->data, chunk->size, PROT_READ | PROT_WRITE) != 0) give_up("out of memory");
  /* Small pages would take most of a large call's time. */
  if (size > kHugeChunkBytes) madvise(chunk->data, chunk->size, MADV_HUGEPAGE);
}

static unsigned char* allocate(size_t size) {
  if (used > 0 && used + size > current->size) {
    if (current->next == NULL) current->next = calloc(1, sizeof(Chunk));
    if (current->next == NULL) give_up("out of memory");
    current = current->next;
    used = 0;
  }
  if (size > current->size) remap(current, size);
  used += size;
  return current->data + used - size;
}

Guarded allocate_guarded(size_t size, unsigned char filler) {
  unsigned char* start = allocate(round_up(kGuardBytes + size + kGuardBytes, kAlignment));
  memset(start, filler, kGuardBytes);
  memset(start + kGuardBytes + size, filler, kGuardBytes);
  return (Guarded){start + kGuardBytes, size, filler};
}

static bool is_disturbed(const unsigned char* guard, unsigned char filler) {
  return guard[0] != filler || memcmp(guard, guard + 1, kGuardBytes - 1) != 0;
}

bool written_before(const Guarded* memory) {
  return is_disturbed(memory->data - kGuardBytes, memory->filler);
}

bool written_past(const Guarded* memory) {
  return is_disturbed(memory->data + memory->size, memory->filler);
}

void release_arena(void) {
  current = &first;
  used = 0;
}
