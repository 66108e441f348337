opconform_sources(sources)
list(REMOVE_ITEM sources module.cpp)
add_library(opconform_ipu_kernels STATIC ${sources})
opconform_join_sources(opconform_ipu_kernels)
target_link_libraries(opconform_ipu_kernels PUBLIC
  opconform_cpu_common opconform_impl_cluster opconform_impl_onnx)

opconform_add_module(opconform_ipu_model ipu-model module.cpp)
target_link_libraries(opconform_ipu_model PRIVATE opconform_ipu_kernels)

opconform_add_tests(ipu_model_tests opconform_ipu_kernels)
if(OPCONFORM_BUILD_TESTS)
  include(tests/Gate.cmake)
endif()
