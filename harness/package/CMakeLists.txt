opconform_add_data(templates templates)

# It links no GoogleTest: the vendor's own compiles gtest.hpp.
add_library(opconform_gtest STATIC gtest/checks.cpp)
add_library(opconform::gtest ALIAS opconform_gtest)
set_target_properties(opconform_gtest PROPERTIES
  EXPORT_NAME gtest ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCONFORM_MODULE_DIR})
target_include_directories(opconform_gtest PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/gtest/include> $<INSTALL_INTERFACE:include>)
# Linking it would ask it of each project that finds the build tree as a package.
target_include_directories(opconform_gtest SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(opconform_gtest INTERFACE cxx_std_14)
target_compile_definitions(opconform_gtest INTERFACE
  "OPCONFORM_PROGRAM=\"$<TARGET_FILE:opconform::opconform>\"")
# It only waits for the program, so optimizing it would only lengthen the build.
target_compile_options(opconform_gtest PRIVATE -O0)
if(PROJECT_IS_TOP_LEVEL)
  # Building the program is then enough to install or pack.
  add_dependencies(opconform opconform_gtest)
else()
  add_dependencies(opconform_gtest opconform)
endif()

# A vendor's compiler could not link the sanitized library, nor would the package be shipped so.
if(NOT OPCONFORM_BUILD_TESTS OR OPCONFORM_SANITIZE)
  return()
endif()

# These two are built by the tests. As targets they have compile commands, which the linter needs.
add_library(opconform_package_examples OBJECT EXCLUDE_FROM_ALL
            templates/c/backend.c tests/vendor/gate_test.cpp)
target_link_libraries(opconform_package_examples PRIVATE opconform_header opconform_gtest)

function(add_package_test file suite)
  add_test(NAME Package.${suite}
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/${file} ${suite}
           WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
  set(launchers CMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER}
                CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
  set_tests_properties(Package.${suite} PROPERTIES ENVIRONMENT "${launchers}")
endfunction()

foreach(suite CStory PythonStory Packages GoogleTest FetchContent)
  add_package_test(package_test.py ${suite})
endforeach()
add_package_test(case_helper_test.py CaseHelper)
add_package_test(manual_links_test.py ManualLinks)
