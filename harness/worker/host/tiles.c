#include "harness/worker/host/tiles.h"

#include <limits.h>
#include <string.h>

Tiling read_tiling(Reader* body) {
  Tiling tiling = {.block = read_word(body)};
  tiling.keys = read_bytes(body, &tiling.count);
  return tiling;
}

void lay_tiles(const Tiling* tiling, const unsigned char* model, const Guarded* memory) {
  const size_t size = memory->size / tiling->count;
  for (size_t i = 0; i < tiling->count; ++i) {
    memcpy(memory->data + i * size, model + tiling->keys[i] * size, size);
  }
}

bool holds_tiles(const Tiling* tiling, const unsigned char* model, const Guarded* memory) {
  const size_t size = memory->size / tiling->count;
  for (size_t i = 0; i < tiling->count; ++i) {
    if (memcmp(memory->data + i * size, model + tiling->keys[i] * size, size) != 0) return false;
  }
  return true;
}

void send_output(const Output* output, const Tiling* tiling) {
  begin_frame(kWireOutput);
  write_form(output);
  send_frame();
  if (output->count != tiling->block * tiling->count) return;
  const size_t size = tiling->block * (output->dtype.bits / 8);
  const unsigned char* last[UCHAR_MAX + 1] = {NULL};
  for (size_t i = 0; i < tiling->count; ++i) {
    const unsigned char* block = output->memory.data + i * size;
    const unsigned char** same = &last[tiling->keys[i]];
    if (*same != NULL && memcmp(*same, block, size) == 0) continue;
    *same = block;
    begin_frame(kWireBlock);
    write_word(i);
    write_bytes(block, size);
    send_frame();
  }
}
