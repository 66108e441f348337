find_package(Boost 1.74 REQUIRED)
find_package(mimalloc 2.0 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

add_subdirectory(worker)

opconform_sources(sources)
list(FILTER sources EXCLUDE REGEX "^(main\\.cpp|worker/|package/)")
add_library(opconform_harness STATIC ${sources} package/init.cpp)
opconform_join_sources(opconform_harness commands|request|run|system|package)
opconform_expose_folder(opconform_harness harness)
target_compile_definitions(opconform_harness PRIVATE OPCONFORM_VERSION="${PROJECT_VERSION}")
target_link_libraries(opconform_harness
  PUBLIC opconform_golden opconform_properties opconform_worker
  PRIVATE Boost::headers nlohmann_json::nlohmann_json pugixml::pugixml tomlplusplus::tomlplusplus
          Threads::Threads)
target_include_directories(opconform_harness SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
# This code runs once a check at most, so optimizing it would only lengthen the build.
target_compile_options(opconform_harness PRIVATE -O0)

# The linker keeps the first copy of each template, and so must meet the optimized ones first.
add_executable(opconform main.cpp $<TARGET_OBJECTS:opconform_reference>
               $<TARGET_OBJECTS:opconform_properties> $<TARGET_OBJECTS:opconform_worker>)
target_link_libraries(opconform PRIVATE opconform_harness)
# With glibc's allocator a run takes a tenth longer. A sanitizer brings its own.
if(NOT OPCONFORM_SANITIZE)
  target_link_libraries(opconform PRIVATE mimalloc)
  target_compile_definitions(opconform PRIVATE OPCONFORM_MIMALLOC)
endif()
set_target_properties(opconform PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCONFORM_BIN_DIR})
get_property(modules GLOBAL PROPERTY OPCONFORM_MODULES)
add_dependencies(opconform opconform_worker_host ${modules})
install(TARGETS opconform EXPORT opconformTargets RUNTIME DESTINATION ${OPCONFORM_BIN_DIR})

add_subdirectory(selftest)
add_subdirectory(probe)
add_subdirectory(script)
add_subdirectory(package)

opconform_add_tests(harness_tests opconform_harness nlohmann_json::nlohmann_json pugixml::pugixml)
if(TARGET harness_tests)
  add_dependencies(harness_tests opconform worker_wrapping_backend)
  add_subdirectory(tests/released)
endif()
