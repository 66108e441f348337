find_package(Boost 1.74 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET GLOBAL mpfr)

opconform_sources(sources)
add_library(opconform_reference STATIC ${sources})
opconform_join_sources(opconform_reference enclosure graph|ops)
opconform_expose_folder(opconform_reference reference)
target_link_libraries(opconform_reference PUBLIC fmt::fmt PRIVATE Boost::headers PkgConfig::mpfr)
# Otherwise GCC vectorizes only the loops whose length it knows. It reorders no rounding.
target_compile_options(opconform_reference PUBLIC -ftree-vectorize)
opconform_add_tests(reference_tests opconform_reference Boost::headers)
