# The tests hold the partition judge against both of METIS's methods.
find_library(METIS_LIBRARY metis REQUIRED)
opconform_add_tests(cluster_tests opconform_properties ${METIS_LIBRARY})

if(OPCONFORM_BUILD_TESTS)
  add_test(NAME PartitionGraph.ASpectralPartitionerPasses
    COMMAND opconform run --backend ${CMAKE_CURRENT_SOURCE_DIR}/tests/spectral.py
            --python /usr/bin/python3 --effort quick --jobs 1
            --check partition_graph/*/planted,partition_graph/*/mesh,partition_graph/*/tiny)
endif()
