file(GLOB host_sources CONFIGURE_DEPENDS host/*.c)
add_executable(opconform_worker_host ${host_sources})
opconform_expose_folder(opconform_worker_host harness)
target_compile_definitions(opconform_worker_host PRIVATE _GNU_SOURCE)
target_link_libraries(opconform_worker_host PRIVATE opconform_header ${CMAKE_DL_LIBS})
set_target_properties(opconform_worker_host PROPERTIES
  OUTPUT_NAME opconform-worker C_STANDARD 11
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCONFORM_MODULE_DIR})
install(TARGETS opconform_worker_host RUNTIME DESTINATION ${OPCONFORM_MODULE_DIR})

# The same as one source file, for a vendor to compile for another machine.
file(GLOB host_headers CONFIGURE_DEPENDS host/*.h *.h ${PROJECT_SOURCE_DIR}/impl/include/opconform/*.h)
set(amalgamate ${PROJECT_SOURCE_DIR}/cmake/Amalgamate.cmake)
set(worker_source ${PROJECT_BINARY_DIR}/${OPCONFORM_DATA_DIR}/opconform-worker.c)
add_custom_command(OUTPUT ${worker_source} DEPENDS ${host_sources} ${host_headers} ${amalgamate}
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${host_sources}" -DOUTPUT=${worker_source}
          "-DINCLUDES=${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/impl/include;${DLPACK_INCLUDE_DIR}"
          -P ${amalgamate}
  VERBATIM)
add_custom_target(opconform_worker_source DEPENDS ${worker_source})
add_dependencies(opconform_worker_host opconform_worker_source)
install(FILES ${worker_source} DESTINATION ${OPCONFORM_DATA_DIR})

opconform_sources(sources)
add_library(opconform_worker STATIC ${sources})
opconform_join_sources(opconform_worker)
opconform_expose_folder(opconform_worker harness)
target_link_libraries(opconform_worker PUBLIC opconform_properties opconform_header)
add_dependencies(opconform_worker opconform_worker_host)

opconform_add_tests(worker_tests opconform_worker)
if(OPCONFORM_BUILD_TESTS)
  # Beside the test program, and so never installed.
  add_library(worker_test_backend MODULE tests/unruly.c)
  target_include_directories(worker_test_backend PRIVATE .)
  target_link_libraries(worker_test_backend PRIVATE opconform_header)
  set_target_properties(worker_test_backend PROPERTIES
    PREFIX "" OUTPUT_NAME unruly LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  configure_file(tests/unruly.py ${PROJECT_BINARY_DIR}/tests/unruly.py COPYONLY)
  add_dependencies(worker_tests worker_test_backend)

  add_library(worker_wrapping_backend MODULE tests/wrapping.c)
  target_link_libraries(worker_wrapping_backend PRIVATE opconform_header)
  set_target_properties(worker_wrapping_backend PROPERTIES
    PREFIX "" OUTPUT_NAME wrapping LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  configure_file(tests/wrapping.py ${PROJECT_BINARY_DIR}/tests/wrapping.py COPYONLY)
  add_dependencies(worker_tests worker_wrapping_backend)
  target_sources(worker_tests PRIVATE host/memory.c)

  find_package(benchmark QUIET)
  if(benchmark_FOUND)
    add_executable(worker_bench EXCLUDE_FROM_ALL tests/bench/round_trip.cpp tests/bench/judge.cpp)
    target_link_libraries(worker_bench PRIVATE opconform_worker mimalloc benchmark::benchmark_main)
    set_target_properties(worker_bench PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_definitions(worker_bench PRIVATE OPCONFORM_MIMALLOC)
    add_dependencies(worker_bench worker_test_backend opconform_cpu)
  endif()
endif()
