file(GLOB host_sources CONFIGURE_DEPENDS host/*.c)
add_executable(opconform_worker_host ${host_sources})
opconform_expose_folder(opconform_worker_host harness)
target_compile_definitions(opconform_worker_host PRIVATE _GNU_SOURCE)
target_link_libraries(opconform_worker_host PRIVATE opconform_header ${CMAKE_DL_LIBS})
set_target_properties(opconform_worker_host PROPERTIES
  OUTPUT_NAME opconform-worker C_STANDARD 11
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCONFORM_MODULE_DIR})
install(TARGETS opconform_worker_host RUNTIME DESTINATION ${OPCONFORM_MODULE_DIR})

opconform_sources(sources)
add_library(opconform_worker STATIC ${sources})
opconform_expose_folder(opconform_worker harness)
target_link_libraries(opconform_worker PUBLIC opconform_properties opconform_header)
add_dependencies(opconform_worker opconform_worker_host)
