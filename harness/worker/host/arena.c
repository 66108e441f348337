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
  kHugeChunkBytes = 1 << 22,
  kKeptArenaBytes = 40 << 20 /* 2^22 float32 values in and out, and some more */
};

typedef struct Chunk {
  unsigned char* data;
  size_t size;
  size_t used;     /* by this call */
  size_t resident; /* the most that was used since memory was last given back */
  struct Chunk* next;
} Chunk;

static Chunk first;
static Chunk* current = &first;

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
  /* Small pages would take most of the time of a call that needs new memory. */
  if (size > kHugeChunkBytes) madvise(chunk->data, chunk->size, MADV_HUGEPAGE);
}

static unsigned char* allocate(size_t size) {
  if (current->used > 0 && current->used + size > current->size) {
    if (current->next == NULL) current->next = calloc(1, sizeof(Chunk));
    if (current->next == NULL) give_up("out of memory");
    current = current->next;
  }
  if (size > current->size) remap(current, size);
  current->used += size;
  if (current->resident < current->used) current->resident = current->used;
  return current->data + current->used - size;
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

/* Frees the pages that this call did not use, and those past kKeptArenaBytes. The addresses stay.
 */
static void give_back(void) {
  size_t room = kKeptArenaBytes;
  for (Chunk* chunk = &first; chunk != NULL; chunk = chunk->next) {
    const size_t wanted = round_up(chunk->used, kMinChunkBytes);
    chunk->resident = wanted < room ? wanted : room;
    room -= chunk->resident;
    madvise(chunk->data + chunk->resident, chunk->size - chunk->resident, MADV_DONTNEED);
  }
}

void release_arena(void) {
  size_t resident = 0;
  for (const Chunk* chunk = &first; chunk != NULL; chunk = chunk->next) resident += chunk->resident;
  if (resident > kKeptArenaBytes) give_back();
  for (Chunk* chunk = &first; chunk != NULL; chunk = chunk->next) chunk->used = 0;
  current = &first;
}
