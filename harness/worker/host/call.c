#include "harness/worker/host/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness/worker/host/memory.h"
#include "harness/worker/host/tiles.h"

typedef struct Input {
  opconform_arg arg;
  /* Of a tensor: */
  DLTensor tensor;
  Guarded memory;
  const void* original;
  Tiling tiling; /* with no blocks, unless the tensor is large */
} Input;

typedef struct Run {
  Input* inputs;
  size_t num_inputs;
  Outputs outputs;
  const char* denied_output; /* why add_output returned NULL */
  enum WireStatus status;
  char message[kWireMaxMessageBytes];
} Run;

__attribute__((format(printf, 2, 3))) static void accuse(Run* run, const char* format, ...) {
  if (run->status == kWireMisbehaved) return;
  run->status = kWireMisbehaved;
  va_list values;
  va_start(values, format);
  vsnprintf(run->message, sizeof run->message, format, values);
  va_end(values);
}

static void read_tensor(Reader* body, Input* input) {
  DLTensor* tensor = &input->tensor;
  const uint64_t type = read_word(body);
  size_t rank;
  size_t size;
  tensor->device = (DLDevice){kDLCPU, 0};
  tensor->dtype = (DLDataType){(uint8_t)(type / 256), (uint8_t)(type % 256), 1};
  tensor->shape = (int64_t*)read_words(body, &rank);
  tensor->strides = (int64_t*)read_words(body, &rank);
  tensor->ndim = (int)rank;
  const uint64_t offset = read_word(body);
  const unsigned char filler = (unsigned char)read_word(body);
  input->original = read_bytes(body, &size);
  const Tiling* tiling = &input->tiling;
  if (tiling->count > 0) {
    input->memory = allocate_guarded(tiling->count * tiling->block * (type % 256 / 8), filler);
    lay_tiles(tiling, input->original, &input->memory);
  } else {
    input->memory = allocate_guarded(size, filler);
    memcpy(input->memory.data, input->original, size);
  }
  tensor->data = input->memory.data + offset * (tensor->dtype.bits / 8);
  input->arg.tensor = tensor;
}

static void read_input(Reader* body, Input* input, const Input* inputs) {
  opconform_arg* arg = &input->arg;
  arg->struct_size = sizeof *arg;
  arg->name = read_text(body);
  arg->kind = (int32_t)read_word(body);
  switch (arg->kind) {
    case OPCONFORM_TENSOR:
      read_tensor(body, input);
      break;
    case kWireTiled:
      arg->kind = OPCONFORM_TENSOR;
      input->tiling = read_tiling(body);
      read_tensor(body, input);
      break;
    case kWireTwin:
      arg->kind = OPCONFORM_TENSOR;
      arg->tensor = inputs[read_word(body)].arg.tensor;
      break;
    case OPCONFORM_INT:
    case OPCONFORM_BOOL:
      arg->integer = (int64_t)read_word(body);
      break;
    case OPCONFORM_UINT:
      arg->unsigned_integer = read_word(body);
      break;
    case OPCONFORM_FLOAT:
      memcpy(&arg->real, body->next++, sizeof arg->real);
      break;
    case OPCONFORM_STRING:
      arg->string = read_text(body);
      break;
    case OPCONFORM_INT_LIST:
      arg->list = read_words(body, &arg->list_size);
      break;
    default:
      break;
  }
}

static DLTensor* add_output(opconform_call* call, DLDataType dtype, int32_t rank,
                            const int64_t* shape) {
  Run* run = call->worker_data;
  const char* why = why_not_addable(&run->outputs, dtype, rank, shape);
  if (why == NULL) return append_output(&run->outputs, dtype, rank, shape);
  run->denied_output = why;
  /* For the log, should the backend crash on the NULL. */
  fprintf(stderr, "opconform-worker: add_output returns NULL: %s\n", why);
  return NULL;
}

static void set_message(opconform_call* call, const char* message) {
  Run* run = call->worker_data;
  if (message != NULL) snprintf(run->message, sizeof run->message, "%s", message);
}

static void check_inputs(Run* run) {
  for (const Input* input = run->inputs; input < run->inputs + run->num_inputs; ++input) {
    const Guarded* memory = &input->memory;
    if (memory->data == NULL) continue;
    if (input->tiling.count > 0 ? !holds_tiles(&input->tiling, input->original, memory)
                                : memcmp(memory->data, input->original, memory->size) != 0) {
      accuse(run, "changed its input %s", input->arg.name);
    }
    if (written_before(memory) || written_past(memory)) {
      accuse(run, "wrote outside its input %s", input->arg.name);
    }
  }
}

static void check_output_guards(Run* run) {
  size_t number = 1;
  for (const Output* output = run->outputs.first; output != NULL; output = output->next) {
    if (written_past(&output->memory)) accuse(run, "wrote past the end of output %zu", number);
    if (written_before(&output->memory))
      accuse(run, "wrote before the start of output %zu", number);
    ++number;
  }
}

static void take_status(Run* run, opconform_status status) {
  if (status == OPCONFORM_REFUSED || status == OPCONFORM_UNSUPPORTED) {
    run->status = (enum WireStatus)status;
    if (run->message[0] == '\0') strcpy(run->message, "the backend gave no reason");
  } else if (status != OPCONFORM_OK) {
    accuse(run, "returned %d, which is not an opconform_status", (int)status);
  } else if (run->denied_output != NULL) {
    accuse(run, "asked for an output that cannot be given: %s", run->denied_output);
  } else {
    run->message[0] = '\0';
  }
}

static bool declares(const opconform_backend* backend, const char* op) {
  static size_t last; /* calls of one op come in a row */
  if (backend->ops[last] != NULL && strcmp(backend->ops[last], op) == 0) return true;
  for (last = 0; backend->ops[last] != NULL; ++last) {
    if (strcmp(backend->ops[last], op) == 0) return true;
  }
  return false;
}

static void run_once(const opconform_backend* backend, Reader body, Run* run) {
  const char* op = read_text(&body);
  if (!declares(backend, op)) {
    run->status = kWireUnsupported;
    snprintf(run->message, sizeof run->message, "%s is not among the backend's ops", op);
    return;
  }
  run->num_inputs = read_word(&body);
  run->inputs = calloc(run->num_inputs + 1, sizeof(Input));
  const opconform_arg** args = calloc(run->num_inputs + 1, sizeof(const opconform_arg*));
  if (run->inputs == NULL || args == NULL) give_up("out of memory");
  for (size_t i = 0; i < run->num_inputs; ++i) {
    read_input(&body, &run->inputs[i], run->inputs);
    args[i] = &run->inputs[i].arg;
  }
  opconform_call call = {sizeof call, op, args, run->num_inputs, add_output, set_message, run};
  take_status(run, backend->run(backend->state, &call));
  check_output_guards(run);
  check_inputs(run);
  free(args);
  free(run->inputs);
}

static bool holds_poison(const Outputs* outputs) {
  for (const Output* output = outputs->first; output != NULL; output = output->next) {
    if (find_poison(output, 0) < output->count) return true;
  }
  return false;
}

/* Counts the elements that hold their poison in both runs, and finds the first. */
static size_t count_unwritten(const Output* output, const Output* again, size_t* first) {
  size_t unwritten = 0;
  size_t there = find_poison(again, 0);
  for (size_t here = find_poison(output, 0); here < output->count;
       here = find_poison(output, here + 1)) {
    if (there < here) there = find_poison(again, here);
    if (there == here && there < again->count && unwritten++ == 0) *first = here;
  }
  return unwritten;
}

/* Poison may be the right value: an integer can be anything, and max passes a NaN's payload on.
 * An element is unwritten only if it also keeps another poison when the call is run again. */
static void check_all_written(const opconform_backend* backend, Reader body, Run* run) {
  if (!holds_poison(&run->outputs)) return;
  Run second = {.outputs = {.second_poison = true}};
  run_once(backend, body, &second);
  const Output* output = run->outputs.first;
  const Output* again = second.status == kWireAnswered ? second.outputs.first : NULL;
  for (size_t number = 1; output != NULL && again != NULL; ++number) {
    size_t first = 0;
    const size_t unwritten = count_unwritten(output, again, &first);
    if (unwritten > 0) {
      accuse(run,
             "left %zu of the %zu elements of output %zu unwritten, or read them before writing; "
             "the first is element %zu",
             unwritten, output->count, number, first);
    }
    output = output->next;
    again = again->next;
  }
  free_outputs(&second.outputs);
}

static void send_reply(const Run* run) {
  const bool answered = run->status == kWireAnswered;
  begin_frame(kWireReply);
  write_word(run->status);
  write_text(run->message);
  write_word(answered ? run->outputs.count : 0);
  for (const Output* output = run->outputs.first; answered && output != NULL;
       output = output->next) {
    write_form(output);
    write_elements(output->memory.data, output->memory.size);
  }
  send_frame();
}

void serve_call(const opconform_backend* backend, Reader body) {
  Run run = {.status = kWireAnswered};
  run_once(backend, body, &run);
  if (run.status == kWireAnswered) check_all_written(backend, body, &run);
  send_reply(&run);
  free_outputs(&run.outputs);
  release_arena();
}

/* No right result is poison, so the judge finds an unwritten element without a second run. */
void serve_large_call(const opconform_backend* backend, Reader body) {
  const uint64_t needed = read_word(&body);
  const uint64_t room = free_memory("");
  Run run = {.outputs = {.large_bytes = read_word(&body)}, .status = kWireAnswered};
  size_t results = read_word(&body);
  Reader tilings = body;
  for (size_t i = 0; i < results; ++i) read_tiling(&body);
  if (needed <= room) {
    limit_memory(room);
    run_once(backend, body, &run);
  } else {
    run.status = kWireRefused;
    snprintf(run.message, sizeof run.message, "out of memory: it needs %.1f GiB, and %.1f are free",
             (double)needed / 0x1p30, (double)room / 0x1p30);
  }
  for (const Output* output = run.outputs.first; run.status == kWireAnswered && output != NULL;
       output = output->next) {
    Tiling tiling = {0};
    if (results > 0) {
      tiling = read_tiling(&tilings);
      --results;
    }
    send_output(output, &tiling);
  }
  free_outputs(&run.outputs);
  run.outputs = (Outputs){0};
  send_reply(&run);
}
