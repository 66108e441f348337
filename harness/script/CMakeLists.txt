# The sources here are part of opconform_harness.
opconform_add_data(templates script)

if(OPCONFORM_BUILD_TESTS AND NOT OPCONFORM_SANITIZE)
  add_test(NAME Scripts COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/script_test.py
           WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
