find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# All that the harness, and a vendor, may see of this folder.
add_library(opconform_header INTERFACE)
add_library(opconform::header ALIAS opconform_header)
set_target_properties(opconform_header PROPERTIES EXPORT_NAME header)
target_include_directories(opconform_header INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(opconform_header SYSTEM INTERFACE
  $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)

add_subdirectory(support)
if(OPCONFORM_CPU_ONLY)
  add_subdirectory(cpu)
  return()
endif()
add_subdirectory(cluster)
add_subdirectory(onnx)
add_subdirectory(graph)
add_subdirectory(cpu)
add_subdirectory(ipu_model)
add_subdirectory(variants)
opconform_add_data(python python)
