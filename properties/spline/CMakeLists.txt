opconform_add_tests(spline_tests opconform_properties)

# The judge spends its time in these formulas' inner loops.
set_source_files_properties(expect_weighting.cpp expect_conv.cpp
  TARGET_DIRECTORY opconform_properties PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
