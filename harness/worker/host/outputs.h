/* The results of one run of a call. Each is poisoned before the backend sees it. */
#ifndef OPCONFORM_HOST_OUTPUTS_H
#define OPCONFORM_HOST_OUTPUTS_H

#include <opconform/backend.h>

#include "harness/worker/host/arena.h"
#include "harness/worker/protocol.h"

typedef struct Output {
  DLDataType dtype;
  int32_t rank;
  int64_t shape[kWireMaxRank];
  size_t count;
  uint64_t poison;
  Guarded memory;
  struct Output* next;
  /* The backend's copies, which are never read back. */
  DLTensor shown;
  int64_t shown_shape[kWireMaxRank];
  int64_t shown_strides[kWireMaxRank];
} Output;

typedef struct Outputs {
  bool second_poison;
  size_t large_bytes; /* of the right results of a large call, by which the limits grow */
  Output* first;
  Output* last;
  size_t count;
  size_t bytes;
} Outputs;

/* Why such an output cannot be added, or NULL if it can. */
const char* why_not_addable(const Outputs* outputs, DLDataType dtype, int32_t rank,
                            const int64_t* shape);
DLTensor* append_output(Outputs* outputs, DLDataType dtype, int32_t rank, const int64_t* shape);
void free_outputs(Outputs* outputs);
/* Its type and shape, into the frame that is being built. */
void write_form(const Output* output);

/* The first element from `start` on that holds its poison, or else `count`. */
size_t find_poison(const Output* output, size_t start);

#endif /* OPCONFORM_HOST_OUTPUTS_H */
