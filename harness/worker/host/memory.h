#ifndef OPCONFORM_HOST_MEMORY_H
#define OPCONFORM_HOST_MEMORY_H

#include <stdint.h>

/* The bytes that this process can still take: the least that the machine, its control groups and
 * its own limits allow. `root` goes before /proc and /sys, and is empty except in tests. */
uint64_t free_memory(const char* root);

/* Has allocations fail once they have taken nearly `room` more bytes. Otherwise a backend's
 * temporaries could have the kernel end some process, perhaps another. It cannot be undone. */
void limit_memory(uint64_t room);

#endif /* OPCONFORM_HOST_MEMORY_H */
