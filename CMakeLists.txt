cmake_minimum_required(VERSION 3.25)
project(opconform VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A conformance gate for ML operator backends")

option(OPCONFORM_BUILD_TESTS "Build opconform's own tests" ${PROJECT_IS_TOP_LEVEL})
option(OPCONFORM_UNITY "Compile in a few large units, which makes a first build faster" ON)
option(OPCONFORM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(OPCONFORM_CPU_ONLY "Build only the cpu backend, without its ops that link a library" OFF)
set(OPCONFORM_SYSROOT "" CACHE PATH "Link for this glibc, and carry the other libraries")

include(cmake/Conventions.cmake)
if(OPCONFORM_SYSROOT)
  include(cmake/Portable.cmake)
endif()

if(OPCONFORM_CPU_ONLY)
  add_subdirectory(impl)
  return()
endif()
find_package(fmt REQUIRED)

add_subdirectory(reference)
add_subdirectory(properties)
add_subdirectory(golden)
add_subdirectory(impl)
add_subdirectory(harness)

include(cmake/Package.cmake)
