/* The memory that a backend is shown. It lies apart from the heap, between pages that cannot be
 * touched, so an overrun meets a guard or crashes at once and cannot spoil a later call. */
#ifndef OPCONFORM_HOST_ARENA_H
#define OPCONFORM_HOST_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Bytes, aligned as DLPack asks, with a guard of `filler` on each side. */
typedef struct Guarded {
  unsigned char* data;
  size_t size;
  unsigned char filler;
} Guarded;

Guarded allocate_guarded(size_t size, unsigned char filler);
bool written_before(const Guarded* memory);
bool written_past(const Guarded* memory);

/* Takes back everything allocated, for the next call to use, and frees what few calls need. */
void release_arena(void);

#endif /* OPCONFORM_HOST_ARENA_H */
