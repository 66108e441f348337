find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json REQUIRED)

opconform_sources(sources)
add_library(opconform_golden STATIC ${sources})
opconform_expose_folder(opconform_golden golden)
target_link_libraries(opconform_golden
  PUBLIC opconform_properties
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)
opconform_add_data(cases golden)
opconform_add_data(python helpers)
opconform_add_tests(golden_tests opconform_golden)
