/* A backend that does what its `how` argument, or at load its `load` option, tells it to. */
#include <dirent.h>
#include <opconform/backend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol.h"

static const DLDataType kInt64 = {kDLInt, 64, 1};
static int64_t calls;
static char closing_note[4096];

static int is(const char* a, const char* b) { return strcmp(a, b) == 0; }

static void answer(opconform_call* call, int64_t value) {
  *(int64_t*)call->add_output(call, kInt64, 0, NULL)->data = value;
}

static void hang(void) {
  for (;;) pause();
}

static pid_t start_child(void) {
  const pid_t child = fork();
  if (child == 0) hang();
  return child;
}

static void send_header(uint64_t body_size) {
  const WireHeader header = {WIRE_MAGIC, kWireReply, (uint64_t)calls + 1, body_size};
  if (write(kWireDescriptor, &header, sizeof header) < 0) abort();
}

static void flood(void) {
  static char block[1 << 16];
  memset(block, 'x', sizeof block);
  for (int i = 0; i < 64; ++i) fwrite(block, 1, sizeof block, i % 2 ? stdout : stderr);
}

static int64_t count_descriptors(void) {
  DIR* folder = opendir("/proc/self/fd");
  int64_t count = -3; /* ".", ".." and the listing's own */
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

static void disrupt(const char* how) {
  if (is(how, "segfault") || is(how, "segfault_with_child")) {
    if (is(how, "segfault_with_child")) start_child();
    puts("last words");
    signal(SIGSEGV, SIG_DFL); /* a sanitizer would turn it into an exit */
    raise(SIGSEGV);
  }
  if (is(how, "abort")) abort();
  if (is(how, "exit")) _exit(0);
  if (is(how, "hang")) {
    fputs("last words\n", stderr);
    hang();
  }
  if (is(how, "flood")) flood();
  while (is(how, "flood_for_ever")) flood();
  if (is(how, "flood_and_abort")) {
    flood();
    puts("\nlast words");
    abort();
  }
  if (is(how, "cut_off")) {
    send_header(1000);
    _exit(0);
  }
  if (is(how, "oversized")) send_header(UINT64_C(1) << 60);
  if (is(how, "garbage")) dprintf(kWireDescriptor, "%64s", "not a frame");
  if (is(how, "hang_up")) {
    close(kWireDescriptor);
    hang();
  }
}

/* Copies x, of rank 2, through its strides, with the fault that `how` names. */
static void copy(opconform_call* call, const char* how) {
  const DLTensor* x = opconform_find_arg(call, "x")->tensor;
  const int64_t width = x->dtype.bits / 8;
  const int64_t count = x->shape[0] * x->shape[1];
  char* in = x->data;
  char* out = call->add_output(call, x->dtype, 2, x->shape)->data;
  const opconform_arg* skipped = opconform_find_arg(call, "skipped");
  for (int64_t i = 0; i < count - is(how, "skip_last"); ++i) {
    if (skipped != NULL && skipped->integer == i) continue;
    int64_t place = i / x->shape[1] * x->strides[0] + i % x->shape[1] * x->strides[1];
    if (is(how, "ignore_strides")) place = i;
    if (is(how, "read_past")) place += count;
    if (is(how, "read_before")) place -= count;
    memcpy(out + i * width, in + place * width, (size_t)width);
  }
  if (is(how, "write_past")) out[count * width] = 0;
  if (is(how, "write_before")) out[-1] = 0;
  if (is(how, "change_input")) in[0] ^= 1;
  if (is(how, "write_past_input")) in[count * width] ^= 1;
}

/* Gives back each tensor, which must be row-major and of rank 1. */
static void echo(opconform_call* call) {
  for (size_t i = 1; i < call->num_args; ++i) {
    const DLTensor* x = call->args[i]->tensor;
    memcpy(call->add_output(call, x->dtype, 1, x->shape)->data, x->data,
           (size_t)x->shape[0] * x->dtype.bits / 8);
  }
}

static void describe_arguments(opconform_call* call) {
  const opconform_arg* const* args = call->args;
  char text[256];
  snprintf(text, sizeof text, "%s %lld %llu %g %s %s [%lld, %lld]",
           args[1]->kind == OPCONFORM_NONE ? "None" : "?", (long long)args[2]->integer,
           (unsigned long long)args[3]->unsigned_integer, args[4]->real,
           args[5]->kind == OPCONFORM_BOOL && args[5]->integer ? "True" : "?", args[6]->string,
           (long long)args[7]->list[0], (long long)args[7]->list[args[7]->list_size - 1]);
  call->set_message(call, text);
}

static opconform_status run(void* state, opconform_call* call) {
  (void)state;
  const char* how = opconform_find_arg(call, "how")->string;
  ++calls;
  disrupt(how);
  if (is(how, "arguments")) {
    describe_arguments(call);
    return OPCONFORM_REFUSED;
  }
  if (is(how, "unsupported")) return OPCONFORM_UNSUPPORTED;
  if (is(how, "bad_status")) return (opconform_status)7;
  if (is(how, "count_calls")) {
    answer(call, calls);
  } else if (is(how, "echo")) {
    echo(call);
  } else if (is(how, "whereabouts")) {
    answer(call, getpid());
    answer(call, (int64_t)(intptr_t)opconform_find_arg(call, "x")->tensor->data);
  } else if (is(how, "is_one_tensor")) {
    answer(call, opconform_find_arg(call, "x")->tensor->data ==
                     opconform_find_arg(call, "y")->tensor->data);
  } else if (is(how, "close_descriptors")) {
    for (int number = kWireLifelineDescriptor + 1; number < 64; ++number) close(number);
    answer(call, 0);
  } else if (is(how, "count_descriptors")) {
    answer(call, count_descriptors());
  } else if (is(how, "start_child") || is(how, "start_detached_child")) {
    const pid_t child = start_child();
    if (is(how, "start_detached_child")) setpgid(child, child);
    answer(call, getpid());
    answer(call, child);
  } else if (is(how, "poison")) {
    /* Gives, as its result, whatever the worker first prefilled it with. */
    static int64_t poison;
    int64_t* out = call->add_output(call, kInt64, 0, NULL)->data;
    if (poison == 0) poison = *out;
    *out = poison;
  } else if (is(how, "bad_type")) {
    call->add_output(call, (DLDataType){kDLInt, 16, 1}, 0, NULL);
  } else if (is(how, "huge")) {
    call->add_output(call, kInt64, 2, (int64_t[]){1 << 20, 1 << 20});
  } else {
    copy(call, how);
  }
  return OPCONFORM_OK;
}

static void note_closing(void* state) {
  (void)state;
  if (closing_note[0] != '\0') fclose(fopen(closing_note, "w"));
}

const opconform_backend* opconform_open(opconform_host* host) {
  static const char* const kOps[] = {"act", NULL};
  static const char* dtypes[] = {NULL, NULL};
  static char contract[256];
  static char dtype[32];
  static opconform_backend backend = {sizeof backend, OPCONFORM_ABI_VERSION, "unruly", "1.2", kOps,
                                      .run = run,     .close = note_closing};
  for (size_t i = 0; i < host->num_options; ++i) {
    const char* key = host->option_keys[i];
    const char* value = host->option_values[i];
    if (is(key, "closing_note")) snprintf(closing_note, sizeof closing_note, "%s", value);
    if (is(key, "contract")) {
      snprintf(contract, sizeof contract, "%s", value);
      backend.contract = contract;
    }
    if (is(key, "dtype")) {
      snprintf(dtype, sizeof dtype, "%s", value);
      dtypes[0] = dtype;
      backend.dtypes = dtypes;
    }
    if (!is(key, "load")) continue;
    disrupt(value);
    if (is(value, "slow")) usleep(300000);
    if (is(value, "future_abi")) backend.abi_version += 1;
    if (is(value, "short_struct")) backend.struct_size = offsetof(opconform_backend, run);
    if (is(value, "long_struct")) backend.struct_size += 64;
    if (is(value, "no_run")) backend.run = NULL;
    if (is(value, "fail")) {
      host->set_message(host, "no device found");
      return NULL;
    }
  }
  return &backend;
}
