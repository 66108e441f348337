find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

opconform_sources(sources)
set(plain_sources ${sources})
list(FILTER plain_sources INCLUDE REGEX "^plain/")
list(REMOVE_ITEM sources ${plain_sources})
add_library(opconform_variants_plain STATIC EXCLUDE_FROM_ALL ${plain_sources})
opconform_join_sources(opconform_variants_plain)
target_link_libraries(opconform_variants_plain
  PUBLIC opconform_impl_support opconform_impl_cluster opconform_impl_graph opconform_impl_onnx
         onnx_proto)

# An object library, because each file of variants registers itself and nothing refers to it.
add_library(opconform_variants_objects OBJECT EXCLUDE_FROM_ALL ${sources})
file(GLOB sets RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sets/*)
list(FILTER sets EXCLUDE REGEX "\\.")
opconform_join_sources(opconform_variants_objects ${sets})
target_link_libraries(opconform_variants_objects PUBLIC opconform_variants_plain)
# The sets are hundreds of short functions, and a self-test spends its time under plain/.
if(NOT OPCONFORM_SANITIZE)
  target_compile_options(opconform_variants_objects PRIVATE -Og)
endif()

# Only the self-test needs them, so a build of the program leaves them out.
opconform_add_module(opconform_variants variants OPTIONAL)
target_link_libraries(opconform_variants PRIVATE opconform_variants_objects)
opconform_add_tests(impl_variants_tests opconform_variants_objects)
