find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

opconform_sources(sources)
add_library(opconform_properties STATIC ${sources})
opconform_join_sources(opconform_properties generate graph model|onnx random|cluster
                       spline|reduction|tensor large|probe|baselines)
opconform_expose_folder(opconform_properties properties)
target_link_libraries(opconform_properties
  PUBLIC opconform_reference
  PRIVATE Boost::headers nlohmann_json::nlohmann_json rapidcheck)
opconform_add_tests(properties_tests opconform_properties)
set_source_files_properties(tests/op_table_test.cpp PROPERTIES
  COMPILE_DEFINITIONS OPCONFORM_DOCS="${PROJECT_SOURCE_DIR}/docs")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS contract/profiles.json)
file(READ contract/profiles.json profiles)
file(CONFIGURE OUTPUT profiles.inc CONTENT "R\"json(@profiles@)json\"\n" @ONLY)
target_include_directories(opconform_properties PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

foreach(family spline reduction random onnx cluster graph model)
  add_subdirectory(${family})
endforeach()

# GCC misreads the storage of rc::Maybe and of a Value.
target_compile_options(opconform_properties PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
