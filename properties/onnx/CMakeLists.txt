# ONNX's package file names Protobuf's target without finding it. Both are global, because each
# program that links opconform_properties links them.
find_package(Protobuf REQUIRED GLOBAL)
find_package(ONNX REQUIRED GLOBAL)
target_link_libraries(opconform_properties PRIVATE $<BUILD_INTERFACE:onnx_proto>)

opconform_add_tests(onnx_tests opconform_random_models)
