#include "impl/ipu_model/model.hpp"

const opconform_backend* opconform_open(opconform_host* host) {
  return opconform::impl::open_backend(host, opconform::impl::ipu::describe);
}
