#include "impl/support/backend.hpp"

#include <memory>

namespace opconform::impl {
namespace {

struct OpenBackend {
  Backend backend;
  std::vector<const char*> op_names;
  std::vector<const char*> dtype_names;
  opconform_backend exported{};
};

opconform_status run(void* state, opconform_call* raw) {
  const auto& ops = static_cast<OpenBackend*>(state)->backend.ops;
  const auto kernel = ops.find(raw->op);
  if (kernel == ops.end()) return OPCONFORM_UNSUPPORTED;
  try {
    Call call(*raw);
    kernel->second(call);
    return OPCONFORM_OK;
  } catch (const Unsupported& error) {
    raw->set_message(raw, error.what());
    return OPCONFORM_UNSUPPORTED;
  } catch (const std::exception& error) {
    raw->set_message(raw, error.what());
    return OPCONFORM_REFUSED;
  }
}

}  // namespace

const opconform_arg& Call::argument(const char* name, opconform_kind kind) const {
  const opconform_arg* found = opconform_find_arg(&call_, name);
  if (found == nullptr || found->kind != kind) {
    throw Refusal(std::string("argument ") + name + " is missing or of the wrong kind");
  }
  return *found;
}

bool Call::has(const char* name) const {
  const opconform_arg* found = opconform_find_arg(&call_, name);
  return found != nullptr && found->kind != OPCONFORM_NONE;
}

View Call::tensor(const char* name) const {
  return View::of(*argument(name, OPCONFORM_TENSOR).tensor);
}

std::optional<View> Call::optional_tensor(const char* name) const {
  if (!has(name)) return std::nullopt;
  return tensor(name);
}

int64_t Call::integer(const char* name) const { return argument(name, OPCONFORM_INT).integer; }

uint64_t Call::unsigned_integer(const char* name) const {
  return argument(name, OPCONFORM_UINT).unsigned_integer;
}

double Call::real(const char* name) const { return argument(name, OPCONFORM_FLOAT).real; }

bool Call::flag(const char* name) const { return argument(name, OPCONFORM_BOOL).integer != 0; }

std::string Call::string(const char* name) const { return argument(name, OPCONFORM_STRING).string; }

std::vector<int64_t> Call::list(const char* name) const {
  const opconform_arg& found = argument(name, OPCONFORM_INT_LIST);
  return {found.list, found.list + found.list_size};
}

View Call::output(Type type, const Shape& shape) {
  const DLTensor* tensor =
      call_.add_output(&call_, dl_type(type), static_cast<int32_t>(shape.size()), shape.data());
  require(tensor != nullptr, "the result's shape is negative or too large");
  return {tensor->data, type, shape, row_major_strides(shape)};
}

const opconform_backend* open_backend(opconform_host* host,
                                      void (*describe)(const Options&, Backend&)) {
  auto open = std::make_unique<OpenBackend>();
  Backend& backend = open->backend;
  try {
    Options options;
    for (size_t i = 0; i < host->num_options; ++i) {
      options[host->option_keys[i]] = host->option_values[i];
    }
    describe(options, backend);
  } catch (const std::exception& error) {
    host->set_message(host, error.what());
    return nullptr;
  }
  for (const auto& [name, kernel] : backend.ops) open->op_names.push_back(name.c_str());
  for (const Type type : backend.dtypes) open->dtype_names.push_back(name_of(type));
  open->op_names.push_back(nullptr);
  open->dtype_names.push_back(nullptr);
  open->exported = {.struct_size = sizeof(opconform_backend),
                    .abi_version = OPCONFORM_ABI_VERSION,
                    .name = backend.name.c_str(),
                    .version = backend.version.c_str(),
                    .ops = open->op_names.data(),
                    .dtypes = open->dtype_names.data(),
                    .contract = backend.contract.empty() ? nullptr : backend.contract.c_str(),
                    .state = open.get(),
                    .run = run,
                    .close = [](void* state) { delete static_cast<OpenBackend*>(state); },
                    .opset = 2};
  return &open.release()->exported;
}

}  // namespace opconform::impl
