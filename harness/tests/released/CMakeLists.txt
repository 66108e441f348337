# It sees the released header, and not today's.
add_library(opconform_released_backend MODULE c/backend.c)
target_include_directories(opconform_released_backend SYSTEM PRIVATE c ${DLPACK_INCLUDE_DIR})
add_dependencies(harness_tests opconform_released_backend)
set_source_files_properties(../released_test.cpp TARGET_DIRECTORY harness_tests PROPERTIES
  COMPILE_DEFINITIONS "OPCONFORM_RELEASED_FILES=\"${CMAKE_CURRENT_SOURCE_DIR}\";OPCONFORM_RELEASED_BACKEND=\"$<TARGET_FILE:opconform_released_backend>\"")
