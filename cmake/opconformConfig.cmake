# What find_package(opconform) gives (docs/reference/backends.md):
#   opconform::header      the C header for backends
#   opconform::opconform   the program
#   opconform::gtest       each check as a GoogleTest test
#   opconform_add_gate()   the gate as a CTest test

include(${CMAKE_CURRENT_LIST_DIR}/opconformTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Gate.cmake)

# A project without a compiler gates a Python backend, and has no use for the header.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
  if(DLPACK_INCLUDE_DIR)
    set_property(TARGET opconform::header APPEND PROPERTY
                 INTERFACE_INCLUDE_DIRECTORIES ${DLPACK_INCLUDE_DIR})
  else()
    set(opconform_FOUND FALSE)
    set(opconform_NOT_FOUND_MESSAGE
        "The backend header needs dlpack/dlpack.h. Install libdlpack-dev, or set DLPACK_INCLUDE_DIR.")
  endif()
endif()
