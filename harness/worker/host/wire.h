/* The worker's side of protocol.h. It trusts what the harness sends. */
#ifndef OPCONFORM_HOST_WIRE_H
#define OPCONFORM_HOST_WIRE_H

#include <stddef.h>

#include "harness/worker/protocol.h"

/* A place in the body of the last frame received. What is read lives as long as that frame. */
typedef struct Reader {
  const uint64_t* next;
  size_t window_used;
} Reader;

/* In place of kWireDescriptor. */
void use_descriptors(int incoming, int outgoing);

/* Takes the shortcut if it is on offer. Called before the backend can open files of its own. */
void take_shortcut(void);

WireHeader receive_frame(Reader* body);
uint64_t read_word(Reader* reader);
const int64_t* read_words(Reader* reader, size_t* count);
const void* read_bytes(Reader* reader, size_t* size);
const char* read_text(Reader* reader);

/* These build the answer to the last frame received. */
void begin_frame(uint64_t kind);
void write_word(uint64_t word);
void write_bytes(const void* data, size_t size);
/* The same, but into the window if that suits. It spoils the tensors of the frame received. */
void write_elements(const void* data, size_t size);
void write_text(const char* text);
void send_frame(void);
/* In its place for READY, which tells of the shortcut and is the last frame before it. */
void send_ready_frame(void);

/* Says why on stderr, and exits. */
_Noreturn void give_up(const char* why);

#endif /* OPCONFORM_HOST_WIRE_H */
