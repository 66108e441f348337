/* The protocol between the harness and a worker. impl/python/opconform_worker.py speaks it too.
 *
 * They talk over a stream socket that the worker finds at descriptor 3, since frameworks print to
 * stdout. Both run on one machine, so everything is made of its own 64-bit words.
 *
 *     harness                          worker
 *        | ---------- OPEN ---------->   |
 *        | <---- READY or FAILED -----   |
 *        | ---------- CALL ---------->   |   any number of times
 *        | <--------- REPLY ----------   |
 *        | ---------- CLOSE --------->   |   the worker exits
 *
 *     frame     magic and version, kind, serial number, size of the body in bytes, body
 *     bytes     size, that many bytes, then 1 to 8 zero bytes up to the next word
 *     [x]       count, that many x
 *     type      256 * DLPack's code + bits
 *
 *     OPEN      path:bytes class:bytes [key:bytes value:bytes] [op that the harness knows:bytes]
 *     READY     name:bytes version:bytes contract:bytes [op:bytes] [type name:bytes] opset
 *               and, only from a worker that takes the shortcut, the window's size
 *     FAILED    message:bytes
 *     CALL      op:bytes [name:bytes opconform_kind value]
 *       value   nothing, a word, bytes or [word], by its kind; a tensor is
 *               type [extent] [stride] offset filler buffer:bytes
 *               and under the kind TWIN, the position of the earlier argument that it is
 *     REPLY     status message:bytes [type [extent] elements:bytes]
 *
 * Without a launcher, the harness may offer a shortcut, which a worker is free to ignore:
 *
 *     descriptor 5   the window, a nameless file of kWireWindowBytes that cannot be resized
 *     descriptor 6   a pipe for the questions after OPEN, as pipes are quicker than a socket
 *     descriptor 7   a pipe for the answers after READY
 *
 * A backend may close any descriptor above 4. So the worker then moves the answers to 3, and the
 * questions to 4. What was there, a pipe whose closing kills the worker's group, goes to 7.
 *
 * On the shortcut, a CALL's `buffer` and its REPLY's `elements` may lie in the window. The sender
 * chooses for each, and then writes:
 *
 *     bytes     WIRE_IN_WINDOW + size, and nothing more in the frame
 *
 * Each frame's fields lie in their order from the window's start, each taking wire_aligned(size).
 * So a REPLY overwrites its CALL. A backend is never shown the window, and the harness only copies
 * elements out of it, so nothing that is written there later can change what has been checked.
 *
 * LARGE stands in for a CALL whose tensors no frame holds. It is the worker's last call.
 *
 *     LARGE     bytes of memory needed, bytes of the right results, [tiling of a result], as CALL
 *       tiling  elements in a block, keys:bytes
 *       value   under the kind TILED, a tiling and a tensor; block i is block keys[i] of its buffer
 *     OUTPUT    type [extent]            one for each output, and then a REPLY with none
 *     BLOCK     number elements:bytes    after an OUTPUT with its tiling's number of elements, each
 *                                        block that differs from the last one with the same key
 *
 * An answer carries its question's serial number. Strides and the offset count elements. `filler`
 * is the byte to surround an input with. A worker whose questions end before CLOSE has lost
 * its harness, and ends its own process group.
 *
 * Behind a launcher, the worker is given --stdio and talks over its standard streams. Its machine
 * must have the harness's byte order. It forks, and the parent watches over the child that serves:
 *
 *     STARTED   the parent's first bytes, with no body, before OPEN is sent
 *     ENDED     its last, with no body; the serial number is the child's exit status, or
 *               kWireSignalled plus its signal. Without it, the connection was lost
 *     DIGEST    a question with no body, answered by the CRC-64/XZ of the backend's file
 */
#ifndef OPCONFORM_PROTOCOL_H
#define OPCONFORM_PROTOCOL_H

#include <stdint.h>

/* "OPCONF" above a 16-bit version. */
#define WIRE_MAGIC UINT64_C(0x4F50434F4E460001)

enum {
  kWireDescriptor = 3,
  kWireLifelineDescriptor,
  kWireMaxRank = 16,
  kWireMaxElements = 1 << 26,    /* of one output */
  kWireMaxOutputs = 1 << 16,     /* of one call */
  kWireMaxOutputBytes = 1 << 30, /* of one call */
  kWireMaxMessageBytes = 1 << 12
};

/* Beside the values of opconform_kind. A backend sees a tensor. */
enum { kWireTwin = 256, kWireTiled };

enum WireKind { kWireOpen = 1, kWireReady, kWireFailed, kWireCall, kWireReply, kWireClose };
enum { kWireLarge = 16, kWireOutput, kWireBlock };

/* The first three are opconform_status. */
enum WireStatus { kWireAnswered, kWireRefused, kWireUnsupported, kWireMisbehaved };

/* On the shortcut. */
#define WIRE_IN_WINDOW (UINT64_C(1) << 62)
enum { kWireWindowDescriptor = 5, kWireQuestionsDescriptor, kWireAnswersDescriptor };
enum {
  kWireWindowBytes = 1 << 27,
  kWireMinWindowField = 1 << 10 /* a smaller one is as quick in its frame */
};

/* Behind a launcher. */
enum { kWireStarted = 8, kWireEnded, kWireDigest };
enum { kWireSignalled = 256 };

typedef struct WireHeader {
  uint64_t magic;
  uint64_t kind;
  uint64_t serial;
  uint64_t body_size;
} WireHeader;

/* What `size` bytes take in a frame, after the word that counts them. */
static inline uint64_t wire_padded(uint64_t size) { return size / 8 * 8 + 8; }

/* What they take in the window: whole cache lines. */
static inline uint64_t wire_aligned(uint64_t size) { return (size + 63) / 64 * 64; }

#endif /* OPCONFORM_PROTOCOL_H */
