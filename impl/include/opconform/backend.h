/* The interface between opconform and a backend written in C or C++. Valid C99.
 *
 * A backend is a shared library that exports opconform_open. A worker process loads it, opens it
 * once, and calls `run` from one thread, once for each call of each case.
 *
 * An op is a name with named arguments, so a new op changes nothing here. Structs only ever grow
 * at their end: `struct_size` says how much of one its writer knew.
 */
#ifndef OPCONFORM_BACKEND_H
#define OPCONFORM_BACKEND_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPCONFORM_ABI_VERSION 1

/* DLDataType.code of a bool, which takes one byte. DLPack before 0.8 has no name for it. */
#define OPCONFORM_DL_BOOL 6
/* Those of the two float8 types, which DLPack 1.1 names. */
#define OPCONFORM_DL_FLOAT8_E4M3FN 10
#define OPCONFORM_DL_FLOAT8_E5M2 12

typedef enum opconform_status {
  OPCONFORM_OK = 0,
  OPCONFORM_REFUSED = 1,    /* The input is invalid. On valid input this is a failure. */
  OPCONFORM_UNSUPPORTED = 2 /* The backend does not implement this op, type or form. */
} opconform_status;

typedef enum opconform_kind {
  OPCONFORM_NONE = 0,
  OPCONFORM_TENSOR = 1,
  OPCONFORM_INT = 2,
  OPCONFORM_UINT = 3,
  OPCONFORM_FLOAT = 4,
  OPCONFORM_BOOL = 5,
  OPCONFORM_STRING = 6,
  OPCONFORM_INT_LIST = 7
} opconform_kind;

/* One argument. The fields that its kind does not use are zero. */
typedef struct opconform_arg {
  size_t struct_size;
  const char* name;
  int32_t kind; /* an opconform_kind */
  /* TENSOR: read-only host memory. `data` points at the first element, `byte_offset` is 0, and
   * `strides` (in elements) is never NULL. It is row-major unless the contract says `strided`. */
  const DLTensor* tensor;
  int64_t integer;           /* INT, BOOL */
  uint64_t unsigned_integer; /* UINT */
  double real;               /* FLOAT */
  const char* string;        /* STRING */
  const int64_t* list;       /* INT_LIST */
  size_t list_size;
} opconform_arg;

/* One call. Everything it points to is the worker's, and lives until `run` returns. */
typedef struct opconform_call {
  size_t struct_size;
  const char* op;
  const opconform_arg* const* args;
  size_t num_args;
  /* Adds the op's next result, row-major, and returns it for the backend to fill in whole.
   * Returns NULL if the type is unknown or the shape is negative or past the size limit. */
  DLTensor* (*add_output)(struct opconform_call* call, DLDataType dtype, int32_t ndim,
                          const int64_t* shape);
  /* Says why the call is refused or unsupported. The text is copied. */
  void (*set_message)(struct opconform_call* call, const char* message);
  void* worker_data;
} opconform_call;

/* What opconform_open receives. It lives until opconform_open returns. */
typedef struct opconform_host {
  size_t struct_size;
  uint32_t abi_version;
  const char* const* option_keys; /* each --option KEY=VALUE */
  const char* const* option_values;
  size_t num_options;
  /* Says why opconform_open is about to return NULL. The text is copied. */
  void (*set_message)(struct opconform_host* host, const char* message);
  void* worker_data;
} opconform_host;

/* What opconform_open returns. It must stay valid until `close`. */
typedef struct opconform_backend {
  size_t struct_size;   /* sizeof(opconform_backend) */
  uint32_t abi_version; /* OPCONFORM_ABI_VERSION */
  const char* name;
  const char* version;       /* may be NULL */
  const char* const* ops;    /* ends with NULL */
  const char* const* dtypes; /* ends with NULL; NULL itself means float32 and float16 */
  const char* contract;      /* a JSON object; NULL means the ieee profile */
  void* state;
  opconform_status (*run)(void* state, opconform_call* call);
  void (*close)(void* state); /* may be NULL */
  uint32_t opset;             /* the op set that it implements; 0 means 1 */
} opconform_backend;

/* The one symbol that a backend exports. Returns NULL if the backend cannot start. */
__attribute__((visibility("default"))) const opconform_backend* opconform_open(
    opconform_host* host);

/* The argument called `name`, or NULL if the op has none. */
static inline const opconform_arg* opconform_find_arg(const opconform_call* call,
                                                      const char* name) {
  for (size_t i = 0; i < call->num_args; ++i) {
    if (strcmp(call->args[i]->name, name) == 0) return call->args[i];
  }
  return NULL;
}

#ifdef __cplusplus
}
#endif

#endif /* OPCONFORM_BACKEND_H */
