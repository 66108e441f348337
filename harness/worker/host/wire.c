#include "harness/worker/host/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A buffer that a frame has filled past this is freed after the call. */
enum { kKeptBufferBytes = 1 << 25 };

typedef struct Buffer {
  char* data;
  size_t size;
  size_t capacity;
} Buffer;

static Buffer question;
static size_t question_end; /* what follows it in the buffer has been read ahead */
static Buffer answer;
static char* window;
static size_t window_written;
static uint64_t serial;
static int incoming_descriptor = kWireDescriptor;
static int outgoing_descriptor = kWireDescriptor;

void use_descriptors(int incoming, int outgoing) {
  incoming_descriptor = incoming;
  outgoing_descriptor = outgoing;
}

static bool is_pipe(int descriptor) {
  struct stat file;
  return fstat(descriptor, &file) == 0 && S_ISFIFO(file.st_mode);
}

/* A script that starts the worker may have closed the descriptors, or used them for itself. */
static bool is_shortcut_offered(void) {
  struct stat file;
  return fstat(kWireWindowDescriptor, &file) == 0 && file.st_nlink == 0 &&
         file.st_size == kWireWindowBytes && is_pipe(kWireQuestionsDescriptor) &&
         is_pipe(kWireAnswersDescriptor);
}

void take_shortcut(void) {
  if (!is_shortcut_offered()) return;
  char* start =
      mmap(NULL, kWireWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, kWireWindowDescriptor, 0);
  close(kWireWindowDescriptor);
  fcntl(kWireQuestionsDescriptor, F_SETFD, FD_CLOEXEC);
  fcntl(kWireAnswersDescriptor, F_SETFD, FD_CLOEXEC);
  if (start == MAP_FAILED) return;
  /* A core dump would give memory to every page. */
  madvise(start, kWireWindowBytes, MADV_DONTDUMP);
  window = start;
}

void give_up(const char* why) {
  fprintf(stderr, "opconform-worker: %s\n", why);
  _exit(EXIT_FAILURE);
}

static void reserve(Buffer* buffer, size_t size) {
  if (size < buffer->capacity) return;
  buffer->capacity = size + size / 2 + (1 << 14);
  buffer->data = realloc(buffer->data, buffer->capacity);
  if (buffer->data == NULL) give_up("out of memory");
}

/* Takes the first `size` bytes away. */
static void discard(Buffer* buffer, size_t size) {
  buffer->size -= size;
  if (buffer->size > 0) {
    memmove(buffer->data, buffer->data + size, buffer->size);
  } else if (size > kKeptBufferBytes) {
    free(buffer->data);
    *buffer = (Buffer){0};
  }
}

static char* extend(Buffer* buffer, size_t size) {
  buffer->size += size;
  reserve(buffer, buffer->size);
  return buffer->data + buffer->size - size;
}

/* What one send or receive moved. The backend's children must not outlive a lost harness. */
static size_t moved(ssize_t result) {
  if (result > 0) return (size_t)result;
  if (result < 0 && errno == EINTR) return 0;
  if (getpgrp() == getpid()) kill(0, SIGKILL);
  give_up("the harness is gone");
}

static void receive_at_least(size_t size) {
  reserve(&question, size);
  while (question.size < size) {
    question.size += moved(read(incoming_descriptor, question.data + question.size,
                                question.capacity - question.size));
  }
}

WireHeader receive_frame(Reader* body) {
  discard(&question, question_end);
  receive_at_least(sizeof(WireHeader));
  const WireHeader header = *(const WireHeader*)question.data;
  if (header.magic != WIRE_MAGIC) give_up("the harness speaks another version of the protocol");
  serial = header.serial;
  question_end = sizeof header + header.body_size;
  receive_at_least(question_end);
  *body = (Reader){(const uint64_t*)(question.data + sizeof header), 0};
  return header;
}

uint64_t read_word(Reader* reader) { return *reader->next++; }

const int64_t* read_words(Reader* reader, size_t* count) {
  *count = read_word(reader);
  reader->next += *count;
  return (const int64_t*)reader->next - *count;
}

const void* read_bytes(Reader* reader, size_t* size) {
  const uint64_t field = read_word(reader);
  *size = field % WIRE_IN_WINDOW;
  if (field >= WIRE_IN_WINDOW) {
    reader->window_used += wire_aligned(*size);
    return window + reader->window_used - wire_aligned(*size);
  }
  const void* data = reader->next;
  reader->next += wire_padded(*size) / sizeof(uint64_t);
  return data;
}

const char* read_text(Reader* reader) {
  size_t size;
  return read_bytes(reader, &size);
}

void begin_frame(uint64_t kind) {
  window_written = 0;
  *(WireHeader*)extend(&answer, sizeof(WireHeader)) = (WireHeader){WIRE_MAGIC, kind, serial, 0};
}

void write_word(uint64_t word) { memcpy(extend(&answer, sizeof word), &word, sizeof word); }

void write_bytes(const void* data, size_t size) {
  write_word(size);
  char* place = extend(&answer, wire_padded(size));
  memcpy(place, data, size);
  memset(place + size, 0, wire_padded(size) - size);
}

void write_elements(const void* data, size_t size) {
  if (window == NULL || size < kWireMinWindowField || size > kWireWindowBytes - window_written) {
    write_bytes(data, size);
    return;
  }
  write_word(WIRE_IN_WINDOW + size);
  memcpy(window + window_written, data, size);
  window_written += wire_aligned(size);
}

void write_text(const char* text) { write_bytes(text, strlen(text)); }

void send_frame(void) {
  ((WireHeader*)answer.data)->body_size = answer.size - sizeof(WireHeader);
  for (size_t done = 0; done < answer.size;) {
    done += moved(write(outgoing_descriptor, answer.data + done, answer.size - done));
  }
  discard(&answer, answer.size);
}

void send_ready_frame(void) {
  /* The backend may have closed the pipes as it loaded. */
  if (!is_pipe(kWireQuestionsDescriptor) || !is_pipe(kWireAnswersDescriptor)) window = NULL;
  if (window != NULL) write_word(kWireWindowBytes);
  send_frame();
  if (window == NULL) return;
  dup3(kWireAnswersDescriptor, kWireDescriptor, O_CLOEXEC);
  dup2(kWireLifelineDescriptor, kWireAnswersDescriptor);
  incoming_descriptor = dup3(kWireQuestionsDescriptor, kWireLifelineDescriptor, O_CLOEXEC);
  close(kWireQuestionsDescriptor);
}
