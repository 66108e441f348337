# Links for the glibc in OPCONFORM_SYSROOT, and installs the other libraries beside the program.
# No compiler flag changes, so the objects are an ordinary build's (docs/reference/python.md).

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(portable_dir ${PROJECT_SOURCE_DIR}/harness/package/portable)
set(OPCONFORM_CARRIED_DIR ${OPCONFORM_MODULE_DIR}/libraries)

# The libraries of the host still ask for its glibc here. carry.py checks them once they no longer do.
add_link_options(--sysroot=${OPCONFORM_SYSROOT} -B${OPCONFORM_SYSROOT}/usr/lib64
                 -L${OPCONFORM_SYSROOT}/usr/lib64 LINKER:--allow-shlib-undefined)

add_library(opconform_newer_glibc SHARED ${portable_dir}/newer_glibc.c)
set_target_properties(opconform_newer_glibc PROPERTIES OUTPUT_NAME newer-glibc-opconform)
# Since glibc 2.34 these two are part of libc, so the host's libraries do not name them.
target_link_libraries(opconform_newer_glibc PUBLIC -Wl,--push-state,--no-as-needed,-lpthread,-ldl,--pop-state)
install(TARGETS opconform_newer_glibc LIBRARY DESTINATION ${OPCONFORM_CARRIED_DIR})

# After every other rule of installation.
function(opconform_install_carried_libraries)
  get_property(modules GLOBAL PROPERTY OPCONFORM_MODULES)
  foreach(target opconform opconform_worker_host opconform_variants ${modules})
    target_link_libraries(${target} PRIVATE opconform_newer_glibc)
  endforeach()
  install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION include/dlpack)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
                  \"${Python3_EXECUTABLE}\" -B \"${portable_dir}/carry.py\"
                  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" \"${OPCONFORM_SYSROOT}\")")
endfunction()
