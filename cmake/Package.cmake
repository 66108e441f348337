# Installation, the CMake package and CPack.

include(${CMAKE_CURRENT_LIST_DIR}/Gate.cmake)
add_executable(opconform::opconform ALIAS opconform)

if(NOT PROJECT_IS_TOP_LEVEL)
  # Within another project, build only what its gates need, and stay out of its installation.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
  return()
endif()

install(TARGETS opconform_header opconform_gtest EXPORT opconformTargets
        ARCHIVE DESTINATION ${OPCONFORM_MODULE_DIR})
install(DIRECTORY impl/include/ harness/package/gtest/include/ DESTINATION include)
install(DIRECTORY docs/ DESTINATION share/doc/opconform)
install(FILES LICENSE DESTINATION share/doc/opconform RENAME copyright)

# The build tree is a package too, so `opconform init` works before any installation.
set(package_dir lib/cmake/opconform)
set(package_files opconformConfig.cmake Gate.cmake)
foreach(file IN LISTS package_files)
  configure_file(cmake/${file} ${package_dir}/${file} COPYONLY)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${package_dir}/opconformConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
foreach(file IN LISTS package_files ITEMS opconformConfigVersion.cmake)
  install(FILES ${PROJECT_BINARY_DIR}/${package_dir}/${file} DESTINATION ${package_dir})
endforeach()
export(EXPORT opconformTargets NAMESPACE opconform:: FILE ${package_dir}/opconformTargets.cmake)
install(EXPORT opconformTargets NAMESPACE opconform:: DESTINATION ${package_dir})

if(OPCONFORM_SYSROOT)
  opconform_install_carried_libraries()
  set(CPACK_GENERATOR TGZ)
else()
  set(CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The opconform project")
set(CPACK_PACKAGE_VENDOR "The opconform project")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs generated and stored cases on a backend written in C or Python, and
judges each result against a multiprecision reference.")
set(CPACK_PACKAGE_FILE_NAME opconform-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libdlpack-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-numpy)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libgtest-dev")
include(CPack)
