/* A backend with one op. Put your kernel in the place of the loops, then add more ops. */
#include <opconform/backend.h>

static const DLTensor* tensor(const opconform_call* call, const char* name) {
  return opconform_find_arg(call, name)->tensor;
}

/* out[e,o] = the sum over s and i of basis[e,s] * x[e,i] * weight[weight_index[e,s],i,o] */
static opconform_status spline_weighting(opconform_call* call) {
  const DLTensor *x = tensor(call, "x"), *weight = tensor(call, "weight");
  const DLTensor *basis = tensor(call, "basis"), *index = tensor(call, "weight_index");
  const int64_t edges = x->shape[0], ins = x->shape[1];
  const int64_t splines = basis->shape[1], outs = weight->shape[2];
  const DLTensor* out = call->add_output(call, x->dtype, 2, (int64_t[]){edges, outs});
  if (out == NULL) return OPCONFORM_REFUSED;

  const float *xs = x->data, *weights = weight->data, *bases = basis->data;
  for (int64_t e = 0; e < edges; ++e) {
    for (int64_t o = 0; o < outs; ++o) {
      float sum = 0;
      for (int64_t s = 0; s < splines; ++s) {
        const int64_t k = ((const int64_t*)index->data)[e * splines + s];
        for (int64_t i = 0; i < ins; ++i) {
          sum += bases[e * splines + s] * xs[e * ins + i] * weights[(k * ins + i) * outs + o];
        }
      }
      ((float*)out->data)[e * outs + o] = sum;
    }
  }
  return OPCONFORM_OK;
}

static opconform_status run(void* state, opconform_call* call) {
  (void)state;
  if (strcmp(call->op, "spline_weighting") == 0) return spline_weighting(call);
  return OPCONFORM_UNSUPPORTED;
}

const opconform_backend* opconform_open(opconform_host* host) {
  static const char* const ops[] = {"spline_weighting", NULL};
  static const char* const dtypes[] = {"float32", NULL};
  static const opconform_backend backend = {sizeof backend, OPCONFORM_ABI_VERSION, "my-backend",
                                            .ops = ops,     .dtypes = dtypes,      .run = run};
  (void)host;
  return &backend;
}
