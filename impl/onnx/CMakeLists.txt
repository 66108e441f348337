# ONNX's package file names Protobuf's target without finding it.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

opconform_sources(sources)
add_library(opconform_impl_onnx STATIC ${sources})
opconform_join_sources(opconform_impl_onnx)
target_link_libraries(opconform_impl_onnx PUBLIC opconform_impl_support PRIVATE onnx_proto)
opconform_add_tests(impl_onnx_tests opconform_impl_onnx onnx_proto)
