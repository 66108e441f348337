# The tests hold the partition judge against both of METIS's methods.
find_library(METIS_LIBRARY metis REQUIRED)
opconform_add_tests(cluster_tests opconform_properties ${METIS_LIBRARY})
