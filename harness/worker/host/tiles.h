/* The tensors of a large call, whose blocks are copies of a few. */
#ifndef OPCONFORM_HOST_TILES_H
#define OPCONFORM_HOST_TILES_H

#include "harness/worker/host/outputs.h"
#include "harness/worker/host/wire.h"

typedef struct Tiling {
  size_t block; /* its elements */
  size_t count; /* of blocks */
  const unsigned char* keys;
} Tiling;

Tiling read_tiling(Reader* body);

/* These go between the model's elements and the large input's. */
void lay_tiles(const Tiling* tiling, const unsigned char* model, const Guarded* memory);
bool holds_tiles(const Tiling* tiling, const unsigned char* model, const Guarded* memory);

/* Sends an OUTPUT frame, and BLOCK frames if the output has the tiling's number of elements. */
void send_output(const Output* output, const Tiling* tiling);

#endif /* OPCONFORM_HOST_TILES_H */
