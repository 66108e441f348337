# The sources here are part of opconform_harness.
opconform_add_tests(selftest_tests opconform_harness nlohmann_json::nlohmann_json)

if(OPCONFORM_BUILD_TESTS)
  add_dependencies(selftest_tests opconform opconform_variants)
  set(faults --sample 5)
  if(OPCONFORM_SANITIZE)
    set(faults --variant "*.tail_dropped,*.x_strides_ignored,*.flow_reversed")
    set(correct --variant cox_de_boor)
  endif()
  # `./dev selftest` runs every fault, and the correct variants at standard effort: too long for CI.
  set(selftest opconform selftest --no-baselines --no-shrink)
  add_test(NAME selftest.faulty COMMAND ${selftest} --only faulty ${faults})
  add_test(NAME selftest.correct COMMAND ${selftest} --only correct --effort quick ${correct})
  set_tests_properties(selftest.faulty selftest.correct PROPERTIES PROCESSORS 2 TIMEOUT 3600)
endif()
