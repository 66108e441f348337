find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

# An object library, because each file of variants registers itself and nothing refers to it.
opconform_sources(sources)
add_library(opconform_variants_objects OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(opconform_variants_objects
  PUBLIC opconform_impl_support opconform_impl_cluster opconform_impl_graph opconform_impl_onnx
  PRIVATE onnx_proto)

# The sets are hundreds of short functions, and a self-test spends its time under plain/.
if(NOT OPCONFORM_SANITIZE)
  list(FILTER sources EXCLUDE REGEX "^plain/")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Og)
endif()

# Only the self-test needs them, so a build of the program leaves them out.
opconform_add_module(opconform_variants variants OPTIONAL)
target_link_libraries(opconform_variants PRIVATE opconform_variants_objects)
opconform_add_tests(impl_variants_tests opconform_variants_objects)
