find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)

opconform_sources(sources)
add_library(opconform_impl_cluster STATIC ${sources})
opconform_join_sources(opconform_impl_cluster)
target_include_directories(opconform_impl_cluster SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
target_link_libraries(opconform_impl_cluster PUBLIC opconform_impl_support PRIVATE ${METIS_LIBRARY})
opconform_add_tests(impl_cluster_tests opconform_impl_cluster)
