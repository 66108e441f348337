// ipu-model with a fault: a long sum along the last axis loses one term.
#include "impl/ipu_model/model.hpp"
#include "impl/support/local_call.hpp"

namespace opconform::impl {
namespace {

// Past this length a worst-case bound on a float32 sum is wider than one term.
constexpr int64_t kLongSum = 4096;

void sum_with_a_term_dropped(const Backend& model, Call& call) {
  const View x = call.tensor("x");
  std::vector<double> terms = x.reals();
  if (x.rank() > 0 && x.shape.back() > kLongSum && !terms.empty()) terms[kLongSum] = 0;
  const Buffer damaged(x.type, x.shape);
  damaged.assign(terms);

  LocalCall inner("reduce_sum");
  inner.tensor("x", damaged).flag("keepdim", call.flag("keepdim"));
  if (call.has("dims")) inner.list("dims", call.list("dims"));
  if (call.has("dtype")) inner.string("dtype", call.string("dtype"));
  const Buffer sum = inner.run(model).at(0);
  call.output(sum.type, sum.shape).assign(sum.reals());
}

void describe_faulty(const Options& options, Backend& backend) {
  const auto model = std::make_shared<Backend>();
  ipu::describe(options, *model);
  backend = *model;
  backend.ops["reduce_sum"] = [model](Call& call) { sum_with_a_term_dropped(*model, call); };
}

}  // namespace
}  // namespace opconform::impl

const opconform_backend* opconform_open(opconform_host* host) {
  return opconform::impl::open_backend(host, opconform::impl::describe_faulty);
}
