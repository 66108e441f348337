/* flip, gather and reduce_count_nonzero on vectors of bytes. The option `fault` names what keeps
 * only its low `bits`: an index to `read` or to `write`, a `count` of elements, or a `total`. */
#include <opconform/backend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const DLDataType kInt64 = {kDLInt, 64, 1};
static char fault[32];
static int bits = 32;

static int is(const char* a, const char* b) { return strcmp(a, b) == 0; }

static int64_t mask_of(const char* what) { return is(fault, what) ? (INT64_C(1) << bits) - 1 : -1; }

static void flip(opconform_call* call, const DLTensor* x) {
  const int64_t size = x->shape[0];
  const int64_t given = is(fault, "shape") ? size - 1 : size;
  uint8_t* from = x->data;
  uint8_t* to = call->add_output(call, x->dtype, 1, &given)->data;
  const int64_t count = given & mask_of("count");
  const int64_t read = mask_of("read");
  const int64_t write = mask_of("write");
  for (int64_t i = 0; i < count; ++i) to[i & write] = from[(size - 1 - i) & read];
  if (is(fault, "one")) to[(INT64_C(1) << bits) + 5] = 0;
  if (is(fault, "input")) from[size - 1] ^= 1;
}

static void gather(opconform_call* call, const DLTensor* x) {
  const DLTensor* index = opconform_find_arg(call, "index")->tensor;
  uint8_t* to = call->add_output(call, x->dtype, 1, index->shape)->data;
  for (int64_t i = 0; i < index->shape[0]; ++i) {
    to[i] = ((const uint8_t*)x->data)[((const int64_t*)index->data)[i] & mask_of("read")];
  }
}

static void count_nonzero(opconform_call* call, const DLTensor* x) {
  const int64_t count = x->shape[0] & mask_of("count");
  const int64_t read = mask_of("read");
  int64_t total = 0;
  for (int64_t i = 0; i < count; ++i) total += ((const uint8_t*)x->data)[i & read] != 0;
  *(int64_t*)call->add_output(call, kInt64, 0, NULL)->data = total & mask_of("total");
}

/* None of it is touched, so only the worker's limit refuses it. */
static int maps_all_memory(void) {
  const long piece = 1 << 28;
  for (long left = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); left > 0; left -= piece) {
    if (mmap(NULL, piece, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) return 0;
  }
  return 1;
}

static opconform_status run(void* state, opconform_call* call) {
  (void)state;
  if (is(fault, "killed")) raise(SIGKILL);
  if (is(fault, "memory") && !maps_all_memory()) {
    call->set_message(call, "std::bad_alloc");
    return OPCONFORM_REFUSED;
  }
  const DLTensor* x = opconform_find_arg(call, "x")->tensor;
  (is(call->op, "flip") ? flip : is(call->op, "gather") ? gather : count_nonzero)(call, x);
  return OPCONFORM_OK;
}

const opconform_backend* opconform_open(opconform_host* host) {
  static const char* const kOps[] = {"flip", "gather", "reduce_count_nonzero", NULL};
  static const char* const kTypes[] = {"uint8", NULL};
  static const opconform_backend kBackend = {sizeof kBackend, OPCONFORM_ABI_VERSION, "wrapping",
                                             .ops = kOps,     .dtypes = kTypes,      .run = run,
                                             .opset = 2};
  for (size_t i = 0; i < host->num_options; ++i) {
    const char* value = host->option_values[i];
    if (is(host->option_keys[i], "fault")) snprintf(fault, sizeof fault, "%s", value);
    if (is(host->option_keys[i], "bits")) bits = atoi(value);
  }
  return &kBackend;
}
