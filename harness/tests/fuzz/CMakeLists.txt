# A project of its own, since libFuzzer needs clang. run.sh builds it.
cmake_minimum_required(VERSION 3.25)
project(opconform_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
# With a build type, opconform adds no optimization of its own.
set(CMAKE_BUILD_TYPE Fuzz)
add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
add_subdirectory(../../.. opconform EXCLUDE_FROM_ALL)

add_executable(fuzz_protocol protocol.cpp ../../worker/frames.cpp)
target_include_directories(fuzz_protocol PRIVATE ../../..)
target_link_libraries(fuzz_protocol PRIVATE opconform_properties opconform_header)
add_executable(fuzz_case_file case_file.cpp)
target_link_libraries(fuzz_case_file PRIVATE opconform_golden)

foreach(target fuzz_protocol fuzz_case_file)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()
