#include "harness/worker/host/wire.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Buffer {
  char* data;
  size_t size;
  size_t capacity;
} Buffer;

static Buffer question;
static Buffer answer;
static uint64_t serial;
static int incoming_descriptor = kWireDescriptor;
static int outgoing_descriptor = kWireDescriptor;

void use_descriptors(int incoming, int outgoing) {
  incoming_descriptor = incoming;
  outgoing_descriptor = outgoing;
}

void give_up(const char* why) {
  fprintf(stderr, "opconform-worker: %s\n", why);
  _exit(EXIT_FAILURE);
}

static char* extend(Buffer* buffer, size_t size) {
  buffer->size += size;
  if (buffer->size >= buffer->capacity) {
    buffer->capacity = buffer->size + buffer->size / 2 + 4096;
    buffer->data = realloc(buffer->data, buffer->capacity);
    if (buffer->data == NULL) give_up("out of memory");
  }
  return buffer->data + buffer->size - size;
}

/* What one send or receive moved. The backend's children must not outlive a lost harness. */
static size_t moved(ssize_t result) {
  if (result > 0) return (size_t)result;
  if (result < 0 && errno == EINTR) return 0;
  if (getpgrp() == getpid()) kill(0, SIGKILL);
  give_up("the harness is gone");
}

static void receive_all(void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    done += moved(read(incoming_descriptor, (char*)data + done, size - done));
  }
}

WireHeader receive_frame(Reader* body) {
  WireHeader header;
  receive_all(&header, sizeof header);
  if (header.magic != WIRE_MAGIC) give_up("the harness speaks another version of the protocol");
  serial = header.serial;
  question.size = 0;
  receive_all(extend(&question, header.body_size), header.body_size);
  body->next = (const uint64_t*)question.data;
  return header;
}

uint64_t read_word(Reader* reader) { return *reader->next++; }

const int64_t* read_words(Reader* reader, size_t* count) {
  *count = read_word(reader);
  reader->next += *count;
  return (const int64_t*)reader->next - *count;
}

const void* read_bytes(Reader* reader, size_t* size) {
  *size = read_word(reader);
  const void* data = reader->next;
  reader->next += wire_padded(*size) / sizeof(uint64_t);
  return data;
}

const char* read_text(Reader* reader) {
  size_t size;
  return read_bytes(reader, &size);
}

void begin_frame(uint64_t kind) {
  answer.size = 0;
  *(WireHeader*)extend(&answer, sizeof(WireHeader)) = (WireHeader){WIRE_MAGIC, kind, serial, 0};
}

void write_word(uint64_t word) { memcpy(extend(&answer, sizeof word), &word, sizeof word); }

void write_bytes(const void* data, size_t size) {
  write_word(size);
  char* place = extend(&answer, wire_padded(size));
  memcpy(place, data, size);
  memset(place + size, 0, wire_padded(size) - size);
}

void write_text(const char* text) { write_bytes(text, strlen(text)); }

void send_frame(void) {
  ((WireHeader*)answer.data)->body_size = answer.size - sizeof(WireHeader);
  for (size_t done = 0; done < answer.size;) {
    done += moved(write(outgoing_descriptor, answer.data + done, answer.size - done));
  }
}
