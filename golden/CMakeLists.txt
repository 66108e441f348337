find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

opconform_sources(sources)
add_library(opconform_golden STATIC ${sources})
opconform_join_sources(opconform_golden)
opconform_expose_folder(opconform_golden golden)
target_link_libraries(opconform_golden
  PUBLIC opconform_properties
  PRIVATE Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto)

# The binary holds the names of the goldens that ship, so that it notices when one is lost.
foreach(folder generated published)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cases cases/${folder}/*.json)
  list(FILTER names EXCLUDE REGEX "/\\.")
  if(NOT names)
    message(FATAL_ERROR "golden/cases/${folder} holds no golden")
  endif()
  list(JOIN names "\",\n\"" names)
  string(APPEND shipped "\"${names}\",\n")
endforeach()
file(CONFIGURE OUTPUT shipped_names.inc CONTENT "${shipped}" @ONLY)
target_include_directories(opconform_golden PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

opconform_add_data(cases golden)
opconform_add_data(python helpers)
opconform_add_tests(golden_tests opconform_golden)
