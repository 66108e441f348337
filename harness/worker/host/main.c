/* opconform-worker: loads a shared library and serves its calls. It is plain C so that it starts
 * quickly and brings no runtime that could clash with the backend's. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/worker/host/call.h"
#include "harness/worker/host/remote.h"

__attribute__((format(printf, 1, 2))) _Noreturn static void fail_to_load(const char* format, ...) {
  char message[kWireMaxMessageBytes];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  fflush(stdout);
  begin_frame(kWireFailed);
  write_text(message);
  send_frame();
  _exit(EXIT_FAILURE);
}

static void set_load_message(opconform_host* host, const char* message) {
  if (message != NULL) snprintf(host->worker_data, kWireMaxMessageBytes, "%s", message);
}

static const opconform_backend* open_library(const char* path, Reader* options) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) {
    const char* why = dlerror();
    /* The loader calls such a file missing. */
    if (strstr(why, path) == why && strstr(why, "No such file") && access(path, F_OK) == 0) {
      fail_to_load("%s is built for another kind of processor than the worker", path);
    }
    fail_to_load("%s", why);
  }
  const opconform_backend* (*entry)(opconform_host*) = dlsym(library, "opconform_open");
  if (entry == NULL) fail_to_load("%s does not export opconform_open", path);

  const size_t count = read_word(options);
  const char** keys = calloc(2 * count + 1, sizeof(const char*));
  if (keys == NULL) give_up("out of memory");
  const char** values = keys + count;
  for (size_t i = 0; i < count; ++i) {
    keys[i] = read_text(options);
    values[i] = read_text(options);
  }
  char message[kWireMaxMessageBytes] = "opconform_open returned NULL";
  opconform_host host = {sizeof host, OPCONFORM_ABI_VERSION, keys,   values,
                         count,       set_load_message,      message};
  const opconform_backend* backend = entry(&host);
  free(keys);
  if (backend == NULL) fail_to_load("%s", message);
  return backend;
}

static void check_abi(const opconform_backend* backend) {
  if (backend->abi_version < 1 || backend->abi_version > OPCONFORM_ABI_VERSION) {
    fail_to_load("it has ABI version %u, and this opconform knows version %d", backend->abi_version,
                 OPCONFORM_ABI_VERSION);
  }
  if (backend->struct_size < offsetof(opconform_backend, opset)) {
    fail_to_load("its struct_size is %zu, and ABI version %u needs at least %zu",
                 backend->struct_size, backend->abi_version, offsetof(opconform_backend, opset));
  }
  if (backend->name == NULL) fail_to_load("its `name` is NULL");
  if (backend->ops == NULL) fail_to_load("its `ops` is NULL");
  if (backend->run == NULL) fail_to_load("its `run` is NULL");
}

static void write_names(const char* const* names) {
  size_t count = 0;
  while (names[count] != NULL) ++count;
  write_word(count);
  for (size_t i = 0; i < count; ++i) write_text(names[i]);
}

static void send_ready(const opconform_backend* backend) {
  static const char* const kDefaultTypes[] = {"float32", "float16", NULL};
  begin_frame(kWireReady);
  write_text(backend->name);
  write_text(backend->version != NULL ? backend->version : "");
  write_text(backend->contract != NULL ? backend->contract : "{}");
  write_names(backend->ops);
  write_names(backend->dtypes != NULL ? backend->dtypes : kDefaultTypes);
  const int has_opset =
      backend->struct_size >= offsetof(opconform_backend, opset) + sizeof backend->opset;
  write_word(has_opset && backend->opset != 0 ? backend->opset : 1);
  send_ready_frame();
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "--stdio") == 0) {
    take_streams();
  } else if (fcntl(kWireDescriptor, F_SETFD, FD_CLOEXEC) == 0) {
    take_shortcut();
  } else {
    give_up("this program is for opconform to start");
  }
  /* So that a crash loses no line. */
  setvbuf(stdout, NULL, _IOLBF, 0);

  Reader body;
  receive_frame(&body);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s", read_text(&body));
  read_text(&body); /* a Python class */
  const opconform_backend* backend = open_library(path, &body);
  check_abi(backend);
  send_ready(backend);

  for (uint64_t kind; (kind = receive_frame(&body).kind) != kWireClose;) {
    if (kind == kWireDigest) send_digest(path);
    if (kind == kWireCall) serve_call(backend, body);
    if (kind == kWireLarge) serve_large_call(backend, body);
  }
  if (backend->close != NULL) backend->close(backend->state);
  return EXIT_SUCCESS;
}
