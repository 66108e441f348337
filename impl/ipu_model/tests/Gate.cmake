# The gate, run on the model.

add_library(ipu_dropped_term MODULE tests/dropped_term/module.cpp)
target_link_libraries(ipu_dropped_term PRIVATE opconform_ipu_kernels)

# Passes if the run conforms or, given FAILS_WITH, if its report matches that pattern.
function(add_model_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" FAILS_WITH "")
  add_test(NAME IpuModelGate.${name}
    COMMAND opconform run --jobs 1 --failures failures/${name} ${test_UNPARSED_ARGUMENTS})
  if(test_FAILS_WITH)
    set_tests_properties(IpuModelGate.${name} PROPERTIES
      PASS_REGULAR_EXPRESSION "${test_FAILS_WITH}.*DOES NOT CONFORM")
  endif()
endfunction()

set(model --backend ipu-model --effort quick)
add_model_test(PassesItsProfile ${model} --profile ipu)

# The options reach only the ops that round to float16.
set(rounding_ops --dtype float32,float16
    --op spline_basis,spline_weighting,spline_conv,reduce_sum,reduce_mean,reduce_nansum)
add_model_test(PassesItsProfileWithEveryOption ${model} ${rounding_ops} --profile ipu
  --option overflow=nan --option rounding=stochastic --option seed=7)
add_model_test(KeepsItsOwnContractByDefault ${model} ${rounding_ops})
add_model_test(KeepsItsOwnContractOverflowingToNan ${model} ${rounding_ops} --option overflow=nan)
add_model_test(KeepsItsOwnContractRoundingStochastically ${model} ${rounding_ops}
  --option rounding=stochastic)

# These ops return no index, so only their numbers can fail.
add_model_test(FailsIeeeByAccumulatingInFloat16 ${model} --profile ieee
  --check spline_weighting/float16/accumulation FAILS_WITH "out[^\n]* = [^\n]*, expected")
add_model_test(FailsIeeeBySaturating ${model} --profile ieee
  --check reduce_sum/float16/overflow FAILS_WITH "65504, expected[^\n]*inf")

foreach(dtype float32 float16)
  add_model_test(FailsItsProfileWithATermDropped/${dtype}
    --backend $<TARGET_FILE:ipu_dropped_term> --profile ipu --no-shrink
    --op reduce_sum --dtype ${dtype} --fail-fast FAILS_WITH "out[^\n]* = [^\n]*, expected")
endforeach()

# Some upstream assertions apply only to a backend with the IPU's contract.
add_test(NAME UpstreamCoverage.NamesOnlyChecksThatExist
  COMMAND ${CMAKE_COMMAND} -DOPCONFORM=$<TARGET_FILE:opconform>
          -DPAGE=${CMAKE_CURRENT_LIST_DIR}/upstream-coverage.md
          -P ${CMAKE_CURRENT_LIST_DIR}/UpstreamCoverage.cmake)
