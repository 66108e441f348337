# Compiler settings and the helpers that every folder's CMakeLists.txt uses.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The bounds assume that each operation of the judge rounds once, as written.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-fast-math)
if(OPCONFORM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()

# The build tree has the layout of an installation, so the binary finds its files one way.
set(OPCONFORM_BIN_DIR bin)
set(OPCONFORM_MODULE_DIR lib/opconform)
set(OPCONFORM_DATA_DIR share/opconform)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCONFORM_DATA_DIR})

find_package(Threads REQUIRED)
if(OPCONFORM_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

# Lets `target` and its users include "<folder>/...", and no other folder's headers, so that an
# include against the arrows between the folders does not compile.
function(opconform_expose_folder target folder)
  set(root ${PROJECT_BINARY_DIR}/headers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# The .cpp files under the current folder, tests aside.
function(opconform_sources result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER files EXCLUDE REGEX "(^|/)tests/")
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Most of a file's build time goes into the headers and templates that others use too, so a target
# is compiled in a few large units, within which private names must differ. Each further argument
# matches the sub-folders of one unit, and the rest make one more. A file that has options of its own
# is compiled alone.
function(opconform_join_sources target)
  get_target_property(files ${target} SOURCES)
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP rest)
  foreach(folders ${ARGN})
    set(unit ${files})
    list(FILTER unit INCLUDE REGEX "^(${folders})/")
    string(MAKE_C_IDENTIFIER ${folders} group)
    set_source_files_properties(${unit} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OPCONFORM_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()

# A backend that ships with opconform, as lib/opconform/<name>.so. An OPTIONAL one is built only on
# request, and installed if it has been built.
function(opconform_add_module target name)
  cmake_parse_arguments(PARSE_ARGV 2 module OPTIONAL "" "")
  add_library(${target} MODULE ${module_UNPARSED_ARGUMENTS})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCONFORM_MODULE_DIR})
  if(module_OPTIONAL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL TRUE)
    install(TARGETS ${target} LIBRARY DESTINATION ${OPCONFORM_MODULE_DIR} OPTIONAL)
  else()
    install(TARGETS ${target} LIBRARY DESTINATION ${OPCONFORM_MODULE_DIR})
    set_property(GLOBAL APPEND PROPERTY OPCONFORM_MODULES ${target})
  endif()
endfunction()

# A source directory that ships as share/opconform/<name>.
function(opconform_add_data directory name)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${directory}
       ${PROJECT_BINARY_DIR}/${OPCONFORM_DATA_DIR}/${name} SYMBOLIC)
  install(DIRECTORY ${directory}/ DESTINATION ${OPCONFORM_DATA_DIR}/${name}
          PATTERN tests EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
endfunction()

# One GoogleTest program from tests/*.cpp, linked to the remaining arguments.
function(opconform_add_tests target)
  file(GLOB files CONFIGURE_DEPENDS tests/*.cpp)
  if(NOT OPCONFORM_BUILD_TESTS OR NOT files)
    return()
  endif()
  add_executable(${target} ${files})
  opconform_join_sources(${target})
  target_link_libraries(${target} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Tests spend their time in the libraries, and optimizing GoogleTest's macros is slow.
  target_compile_options(${target} PRIVATE -O0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()
