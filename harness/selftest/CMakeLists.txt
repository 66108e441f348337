# The sources here are part of opconform_harness.
opconform_add_tests(selftest_tests opconform_harness nlohmann_json::nlohmann_json)

if(OPCONFORM_BUILD_TESTS)
  add_dependencies(selftest_tests opconform opconform_variants)
  if(OPCONFORM_SANITIZE)
    set(selection --variant "*.tail_dropped,*.x_strides_ignored,*.flow_reversed,cox_de_boor")
  endif()
  add_test(NAME selftest COMMAND opconform selftest --no-baselines --no-shrink ${selection})
  set_tests_properties(selftest PROPERTIES PROCESSORS 2 TIMEOUT 3600)
endif()
