opconform_add_tests(probe_tests opconform_harness nlohmann_json::nlohmann_json)
if(TARGET probe_tests)
  add_dependencies(probe_tests opconform opconform_variants)
endif()
