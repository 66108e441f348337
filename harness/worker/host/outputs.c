#include "harness/worker/host/outputs.h"

#include <stdlib.h>
#include <string.h>

#include "harness/worker/host/wire.h"

enum {
  kOutputGuard = 0xC3,
  kFillBytes = 1 << 14, /* stays in the first cache while it is copied */
  kScanBytes = 256
};

/* That of a real type of 16 bits or more is a quiet NaN with an odd payload, which also survives
 * being added to. */
static const struct {
  uint8_t code;
  uint8_t bits;
  uint64_t poison;
} kTypes[] = {
    {kDLFloat, 16, 0x7EA5},
    {kDLBfloat, 16, 0x7FE5},
    {kDLFloat, 32, 0x7FE5A5A5},
    {kDLFloat, 64, 0x7FFDA5A5A5A5A5A5},
    {OPCONFORM_DL_BOOL, 8, 0xA5},
    {kDLUInt, 8, 0xA5},
    {kDLInt, 32, 0xA5A5A5A5},
    {kDLInt, 64, 0xA5A5A5A5A5A5A5A5},
    {kDLInt, 8, 0xA5},
    {OPCONFORM_DL_FLOAT8_E4M3FN, 8, 0xA5},
    {OPCONFORM_DL_FLOAT8_E5M2, 8, 0xA5},
};

/* Zero for an unknown type. */
static uint64_t poison_of(DLDataType dtype) {
  for (size_t i = 0; i < sizeof kTypes / sizeof kTypes[0]; ++i) {
    if (kTypes[i].code == dtype.code && kTypes[i].bits == dtype.bits) return kTypes[i].poison;
  }
  return 0;
}

const char* why_not_addable(const Outputs* outputs, DLDataType dtype, int32_t rank,
                            const int64_t* shape) {
  if (poison_of(dtype) == 0 || dtype.lanes != 1) return "its type is not one of opconform's";
  if (rank < 0 || rank > kWireMaxRank) return "its rank is not from 0 to 16";
  if (rank > 0 && shape == NULL) return "its shape is NULL";
  const char* past_large =
      outputs->large_bytes > 0 ? "it is far larger than the right result" : NULL;
  const int64_t most = kWireMaxElements + (int64_t)outputs->large_bytes;
  int64_t nonempty = 1;
  size_t bytes = dtype.bits / 8;
  for (int32_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) return "its shape is negative";
    if (shape[axis] > most / nonempty) {
      return past_large != NULL ? past_large : "it is past the limit of 2^26 elements";
    }
    if (shape[axis] > 0) nonempty *= shape[axis];
    bytes *= (size_t)shape[axis];
  }
  if (outputs->count == kWireMaxOutputs ||
      outputs->bytes + bytes > kWireMaxOutputBytes + outputs->large_bytes) {
    return past_large != NULL ? past_large
                              : "the call's outputs are past the limit of 65536, or of 1 GiB";
  }
  return NULL;
}

static inline uint64_t element(const void* data, int bits, size_t index) {
  if (bits == 8) return ((const uint8_t*)data)[index];
  if (bits == 16) return ((const uint16_t*)data)[index];
  return bits == 32 ? ((const uint32_t*)data)[index] : ((const uint64_t*)data)[index];
}

static void fill_with_poison(const Output* output) {
  if (output->count == 0) return;
  const Guarded memory = output->memory;
  const uint64_t poison = output->poison;
  if (output->dtype.bits == 8) *memory.data = (uint8_t)poison;
  if (output->dtype.bits == 16) *(uint16_t*)memory.data = (uint16_t)poison;
  if (output->dtype.bits == 32) *(uint32_t*)memory.data = (uint32_t)poison;
  if (output->dtype.bits == 64) *(uint64_t*)memory.data = poison;
  for (size_t done = output->dtype.bits / 8; done < memory.size;) {
    const size_t most = done < kFillBytes ? done : kFillBytes;
    const size_t size = most < memory.size - done ? most : memory.size - done;
    memcpy(memory.data + done, memory.data, size);
    done += size;
  }
}

DLTensor* append_output(Outputs* outputs, DLDataType dtype, int32_t rank, const int64_t* shape) {
  Output* output = malloc(sizeof *output);
  if (output == NULL) give_up("out of memory");
  *output = (Output){.dtype = dtype, .rank = rank, .count = 1};
  for (int32_t axis = rank - 1; axis >= 0; --axis) {
    output->shape[axis] = output->shown_shape[axis] = shape[axis];
    output->shown_strides[axis] = (int64_t)output->count;
    output->count *= (size_t)shape[axis];
  }
  output->poison = poison_of(dtype) ^ (outputs->second_poison ? 0xF : 0);
  output->memory = allocate_guarded(output->count * (dtype.bits / 8), kOutputGuard);
  fill_with_poison(output);
  output->shown = (DLTensor){.data = output->memory.data,
                             .device = {kDLCPU, 0},
                             .ndim = rank,
                             .dtype = dtype,
                             .shape = output->shown_shape,
                             .strides = output->shown_strides};

  *(outputs->last != NULL ? &outputs->last->next : &outputs->first) = output;
  outputs->last = output;
  outputs->count += 1;
  outputs->bytes += output->memory.size;
  return &output->shown;
}

void free_outputs(Outputs* outputs) {
  while (outputs->first != NULL) {
    Output* next = outputs->first->next;
    free(outputs->first);
    outputs->first = next;
  }
}

void write_form(const Output* output) {
  write_word(256U * output->dtype.code + output->dtype.bits);
  write_word((uint64_t)output->rank);
  for (int32_t axis = 0; axis < output->rank; ++axis) write_word((uint64_t)output->shape[axis]);
}

/* The first byte of the first whole block from `start` on that holds the poison, or of the rest.
 * Xor with the poison leaves a zero in such an element. Taking 1 from each element of a word sets
 * the top bit of its lowest zero, and in a word with no zero sets no top bit that was clear. */
static size_t skip_clean_blocks(const Output* output, size_t start) {
  const int bits = output->dtype.bits;
  const uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - bits));
  const uint64_t poisons = ones * output->poison;
  for (; start + kScanBytes <= output->memory.size; start += kScanBytes) {
    const unsigned char* block = output->memory.data + start;
    uint64_t newly_set = 0;
    for (size_t i = 0; i < kScanBytes / sizeof(uint64_t); ++i) {
      uint64_t word;
      memcpy(&word, block + i * sizeof word, sizeof word);
      word ^= poisons;
      newly_set |= (word - ones) & ~word;
    }
    if ((newly_set & ones << (bits - 1)) != 0) break;
  }
  return start;
}

size_t find_poison(const Output* output, size_t start) {
  const unsigned char* data = output->memory.data;
  const int bits = output->dtype.bits;
  if (start >= output->count || element(data, bits, start) == output->poison) return start;
  if (bits == 8) {
    const unsigned char* found = memchr(data + start, (int)output->poison, output->count - start);
    return found != NULL ? (size_t)(found - data) : output->count;
  }
  start = skip_clean_blocks(output, start * (bits / 8)) / (bits / 8);
  while (start < output->count && element(data, bits, start) != output->poison) ++start;
  return start;
}
