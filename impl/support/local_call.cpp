#include "impl/support/local_call.hpp"

#include <algorithm>
#include <deque>
#include <new>

namespace opconform::impl {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr double kMaxElements = 1 << 30;

DLTensor describe(View& view) {
  return {.data = view.data,
          .device = {kDLCPU, 0},
          .ndim = static_cast<int>(view.rank()),
          .dtype = dl_type(view.type),
          .shape = view.shape.data(),
          .strides = view.strides.data(),
          .byte_offset = 0};
}

}  // namespace

Buffer::Buffer(Type element_type, const Shape& extents)
    : View{nullptr, element_type, extents, row_major_strides(extents)} {
  data = ::operator new(size() * size_of(type), kAlignment);
  storage.reset(data, [](void* memory) { ::operator delete(memory, kAlignment); });
}

struct LocalCall::Invocation {
  explicit Invocation(const LocalCall& local) {
    for (const auto& argument : local.arguments_) args.push_back(&argument->exported);
    call = {sizeof call, local.op_.c_str(), args.data(), args.size(),
            add_output,  set_message,       this};
  }

  static DLTensor* add_output(opconform_call* call, DLDataType dtype, int32_t ndim,
                              const int64_t* extents) {
    const Shape shape(extents, extents + ndim);
    double elements = 1;
    for (const int64_t extent : shape) {
      elements *= static_cast<double>(std::max<int64_t>(extent, 1));
      if (extent < 0 || elements > kMaxElements) return nullptr;
    }
    auto& self = *static_cast<Invocation*>(call->worker_data);
    return &self.tensors.emplace_back(describe(self.outputs.emplace_back(type_of(dtype), shape)));
  }

  static void set_message(opconform_call* call, const char* text) {
    static_cast<Invocation*>(call->worker_data)->message = text;
  }

  std::vector<const opconform_arg*> args;
  opconform_call call{};
  std::deque<Buffer> outputs;
  std::deque<DLTensor> tensors;
  std::string message;
};

LocalCall::Argument& LocalCall::add(const char* name, opconform_kind kind) {
  Argument& argument = *arguments_.emplace_back(std::make_shared<Argument>());
  argument.name = name;
  argument.exported = {sizeof(opconform_arg), argument.name.c_str(), kind};
  return argument;
}

LocalCall& LocalCall::none(const char* name) {
  add(name, OPCONFORM_NONE);
  return *this;
}

LocalCall& LocalCall::tensor(const char* name, const View& value) {
  Argument& argument = add(name, OPCONFORM_TENSOR);
  argument.view = value;
  argument.tensor = describe(argument.view);
  argument.exported.tensor = &argument.tensor;
  return *this;
}

LocalCall& LocalCall::integer(const char* name, int64_t value) {
  add(name, OPCONFORM_INT).exported.integer = value;
  return *this;
}

LocalCall& LocalCall::unsigned_integer(const char* name, uint64_t value) {
  add(name, OPCONFORM_UINT).exported.unsigned_integer = value;
  return *this;
}

LocalCall& LocalCall::real(const char* name, double value) {
  add(name, OPCONFORM_FLOAT).exported.real = value;
  return *this;
}

LocalCall& LocalCall::flag(const char* name, bool value) {
  add(name, OPCONFORM_BOOL).exported.integer = value ? 1 : 0;
  return *this;
}

LocalCall& LocalCall::string(const char* name, std::string value) {
  Argument& argument = add(name, OPCONFORM_STRING);
  argument.text = std::move(value);
  argument.exported.string = argument.text.c_str();
  return *this;
}

LocalCall& LocalCall::list(const char* name, std::vector<int64_t> value) {
  Argument& argument = add(name, OPCONFORM_INT_LIST);
  argument.numbers = std::move(value);
  argument.exported.list = argument.numbers.data();
  argument.exported.list_size = argument.numbers.size();
  return *this;
}

std::vector<Buffer> LocalCall::run(const Backend& backend) {
  const auto kernel = backend.ops.find(op_);
  if (kernel == backend.ops.end()) throw Unsupported("no op " + op_);
  Invocation invocation(*this);
  Call call(invocation.call);
  kernel->second(call);
  return {invocation.outputs.begin(), invocation.outputs.end()};
}

std::vector<Buffer> LocalCall::run(const opconform_backend& backend) {
  Invocation invocation(*this);
  const opconform_status status = backend.run(backend.state, &invocation.call);
  if (status == OPCONFORM_UNSUPPORTED) throw Unsupported(invocation.message);
  if (status != OPCONFORM_OK) throw Refusal(invocation.message);
  return {invocation.outputs.begin(), invocation.outputs.end()};
}

}  // namespace opconform::impl
