find_package(Eigen3 3.4 REQUIRED NO_MODULE)
target_link_libraries(opconform_properties PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)

if(OPCONFORM_BUILD_TESTS)
  # Apart from the tests, which are not optimized: these draw millions of samples.
  find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
  add_library(opconform_random_models STATIC
    tests/models/calibration.cpp tests/models/faulty.cpp tests/models/sound.cpp)
  target_include_directories(opconform_random_models SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  target_link_libraries(opconform_random_models PUBLIC opconform_properties)

  add_executable(opconform_calibrate EXCLUDE_FROM_ALL tests/calibrate/main.cpp)
  target_link_libraries(opconform_calibrate PRIVATE opconform_random_models)
  set_target_properties(opconform_calibrate PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/properties)
endif()

opconform_add_tests(random_tests opconform_random_models)
