# opconform_add_gate(<name> [GATE <file>] [SHARDS <count>] [ARGS <flag>...])
#
# Registers the gate with CTest as the test <name>.gate. If <name> is a library target, that is the
# backend; otherwise the gate file or ARGS names one. Relative paths start at the current source
# folder. The reports and the failing cases go to <name>.gate/ in the current build folder.
#
# With SHARDS, the tests <name>.gate.1 to <name>.gate.<count> each run a shard on one core, and
# <name>.gate merges their reports.
function(opconform_add_gate name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "GATE;SHARDS" "ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: opconform_add_gate(<name> [GATE <file>] [SHARDS <count>] [ARGS <flag>...])")
  endif()
  if(DEFINED arg_SHARDS AND NOT arg_SHARDS MATCHES "^[1-9][0-9]*$")
    message(FATAL_ERROR "opconform_add_gate: SHARDS must be a positive number, not '${arg_SHARDS}'")
  endif()

  set(test ${name}.gate)
  set(results ${CMAKE_CURRENT_BINARY_DIR}/${test})
  set(run opconform::opconform run --failures ${results}/failures ${arg_ARGS})
  if(DEFINED arg_GATE)
    list(APPEND run --gate ${arg_GATE})
  endif()
  if(TARGET ${name})
    get_target_property(type ${name} TYPE)
    if(NOT type MATCHES "^(MODULE|SHARED)_LIBRARY$")
      message(FATAL_ERROR "opconform_add_gate: ${name} must be a MODULE or SHARED library")
    endif()
    list(APPEND run --backend $<TARGET_FILE:${name}>)
  elseif(NOT DEFINED arg_GATE AND NOT arg_ARGS MATCHES "--(backend|gate)")
    # opconform would gate its own cpu backend, and pass.
    message(FATAL_ERROR "opconform_add_gate: ${name} is no target, and no GATE or ARGS names a backend")
  endif()
  # Through FetchContent, opconform is built only where a gate needs it.
  add_custom_target(${name}_gate_tools ALL)
  add_dependencies(${name}_gate_tools opconform::opconform)

  set(reports --json ${results}/report.json --junit ${results}/junit.xml --html ${results}/report.html)
  set(here WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT DEFINED arg_SHARDS)
    add_test(NAME ${test} COMMAND ${run} ${reports} ${here})
    set_tests_properties(${test} PROPERTIES LABELS opconform)
    return()
  endif()

  set(shard_reports)
  foreach(shard RANGE 1 ${arg_SHARDS})
    set(report ${results}/shard-${shard}.json)
    list(APPEND shard_reports ${report})
    add_test(NAME ${test}.${shard}
             COMMAND ${run} --shard ${shard}/${arg_SHARDS} --jobs 1 --json ${report} ${here})
    set_tests_properties(${test}.${shard} PROPERTIES LABELS opconform FIXTURES_SETUP ${test})
  endforeach()
  add_test(NAME ${test} COMMAND opconform::opconform merge ${shard_reports} ${reports} ${here})
  set_tests_properties(${test} PROPERTIES LABELS opconform FIXTURES_REQUIRED ${test})
endfunction()
