find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
# A sanitizer build keeps its own level of optimization, which compiles several times faster.
set(vectorize "$<$<NOT:$<BOOL:${OPCONFORM_SANITIZE}>>:-O3>")

# Validation, free of any instruction set, for every backend that ships with opconform.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(opconform_cpu_common STATIC ${common_sources})
opconform_join_sources(opconform_cpu_common)
target_link_libraries(opconform_cpu_common PUBLIC opconform_impl_support)
set_source_files_properties(common/spline_arguments.cpp PROPERTIES COMPILE_OPTIONS "${vectorize}")

opconform_sources(sources)
list(FILTER sources EXCLUDE REGEX "^(common|simd)/")
opconform_add_module(opconform_cpu cpu ${sources})
opconform_join_sources(opconform_cpu)
target_link_libraries(opconform_cpu PRIVATE opconform_cpu_common Threads::Threads ${CMAKE_DL_LIBS})
if(OPCONFORM_CPU_ONLY)
  set_source_files_properties(backend.cpp PROPERTIES COMPILE_DEFINITIONS OPCONFORM_CPU_ONLY)
else()
  target_link_libraries(opconform_cpu PRIVATE
    opconform_impl_cluster opconform_impl_graph opconform_impl_onnx)
endif()
target_compile_options(opconform_cpu PRIVATE -ftree-vectorize)

# The inner loops for one instruction set, which cpu.so loads from beside itself. Its FEATURES are
# both its compiler flags and what the CPU is asked for. `isa=auto` picks only a level that is
# GATED: one that has passed the gate on hardware that docs/reference/shipped-backends.md names.
function(opconform_add_cpu_level level)
  cmake_parse_arguments(PARSE_ARGV 1 level GATED "" "FEATURES;OPTIONS")
  list(JOIN level_FEATURES " " features)
  string(TOLOWER ${level_GATED} gated)
  set(levels "{\"${level}\", \"${features}\", ${gated}},\n${levels}" PARENT_SCOPE)
  if(level_FEATURES AND NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    return()
  endif()
  list(TRANSFORM level_FEATURES PREPEND -m)

  set(target opconform_cpu_${level})
  set(directory ${OPCONFORM_MODULE_DIR}/cpu-kernels)
  add_library(${target} MODULE simd/level.cpp)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${level} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  target_link_libraries(${target} PRIVATE opconform_impl_support Eigen3::Eigen)
  target_include_directories(${target} SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  # A vector type's attributes do not follow it into a template argument, and need not.
  target_compile_options(${target} PRIVATE ${vectorize} -Wno-ignored-attributes
    ${level_FEATURES} ${level_OPTIONS})
  # The standard library's templates are visible by default, and must not bind across levels.
  target_link_options(${target} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/simd/exports.map)
  install(TARGETS ${target} LIBRARY DESTINATION ${directory})
  add_dependencies(opconform_cpu ${target})

  if(OPCONFORM_BUILD_TESTS)
    # A sanitizer build runs the gate some thirty times slower.
    if(OPCONFORM_SANITIZE)
      set(types --dtype float16)
    endif()
    # Where the CPU lacks the level, the message of the backend skips the test.
    add_test(NAME CpuGate.${level} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
      COMMAND opconform run --effort quick --option isa=${level} ${types}
              --op spline_*,reduce_*,random_*,softmax,layer_norm,exp,erf
              --failures failures/cpu-${level})
    set_tests_properties(CpuGate.${level} PROPERTIES SKIP_REGULAR_EXPRESSION "this CPU lacks")
  endif()
endfunction()

# From the narrowest to the widest.
opconform_add_cpu_level(baseline GATED)
# Eigen 3.4.0 notices F16C only under Clang.
opconform_add_cpu_level(avx2 GATED FEATURES avx2 fma f16c OPTIONS -DEIGEN_HAS_FP16_C=)
# GCC 12 warns about the deliberately undefined vectors inside its own AVX-512 intrinsics.
opconform_add_cpu_level(avx512 GATED FEATURES avx2 fma f16c avx512f avx512dq avx512bw avx512vl
  OPTIONS -DEIGEN_HAS_FP16_C= -Wno-uninitialized "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
file(CONFIGURE OUTPUT levels.inc CONTENT "${levels}" @ONLY)
set_source_files_properties(levels.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

opconform_add_tests(impl_cpu_tests opconform_impl_support ${CMAKE_DL_LIBS})
if(TARGET impl_cpu_tests)
  add_dependencies(impl_cpu_tests opconform_cpu)
  target_sources(impl_cpu_tests PRIVATE levels.cpp)
  target_include_directories(impl_cpu_tests SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
endif()

add_subdirectory(../bench ../bench)
