find_package(nlohmann_json REQUIRED)

opconform_sources(sources)
add_library(opconform_impl_graph STATIC ${sources})
opconform_join_sources(opconform_impl_graph)
target_link_libraries(opconform_impl_graph
  PUBLIC opconform_impl_support PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
opconform_add_tests(impl_graph_tests opconform_impl_graph)
