#include "impl/variants/plain/model.hpp"

#include <fnmatch.h>

#include <array>
#include <sstream>
#include <stdexcept>

namespace opconform::impl::variants {

Model::Model()
    : admit([](Request&) {}),
      formats([](Formats&) {}),
      sum([](Terms terms, const Arithmetic& in) { return in.accumulate.sum(terms); }),
      divide([](double total, double count, const Arithmetic& in) {
        return in.compute(total / count);
      }) {
  add_plain_splines(*this);
  add_plain_convolution(*this);
  add_spline_validators(*this);
  add_plain_reductions(*this);
  add_plain_random(*this);
  add_shared_ops(*this);
  add_plain_elementwise(*this);
  add_plain_layers(*this);
  add_plain_movement(*this);
}

Model::Model(const Model&) = default;
Model::~Model() = default;

Results Model::answer(Request& request) const {
  admit(request);
  validators.at(request.op)(request);
  Results results = run(request);
  for (Array& result : results) {
    if (is_float8(result.type)) result.map([&](double x) { return round_to(result.type, x); });
    if (!is_real(result.type)) continue;
    const Rounder store = arithmetic(result.type).store;
    for (double& real : result.reals) real = store(real);
  }
  return results;
}

Results Model::run(Request& request) const { return steps.at(request.op)(request, *this); }

Arithmetic Model::arithmetic(Type storage) const {
  Formats chosen(storage);
  formats(chosen);
  return Arithmetic(chosen);
}

std::vector<std::string> ops_matching(const std::string& globs) {
  static const Model plain;
  std::vector<std::string> ops;
  std::istringstream words(globs);
  for (std::string glob; words >> glob;) {
    const size_t before = ops.size();
    for (const auto& [op, validator] : plain.validators) {
      if (fnmatch(glob.c_str(), op.c_str(), 0) == 0) ops.push_back(op);
    }
    if (ops.size() == before) throw std::logic_error("no op matches " + glob);
  }
  return ops;
}

bool is_tensor_op(const std::string& op) {
  return std::ranges::none_of(
      std::array{"cluster_", "onnx_", "partition_", "random_", "reduce_", "spline_"},
      [&](const char* prefix) { return op.starts_with(prefix); });
}

Type data_type(const Request& request) {
  if (request.op == "random_uniform_like") return request.dtype(request["x"].type);
  for (const char* name : {"x", "pseudo", "grad_out", "edge_index", "a", "query"}) {
    if (request.has(name)) return request[name].type;
  }
  return request.dtype(kFloat32);
}

}  // namespace opconform::impl::variants
