# bench.py loads the backend that ships, and this module.
add_library(opconform_bench MODULE EXCLUDE_FROM_ALL native.cpp)
set_target_properties(opconform_bench PROPERTIES PREFIX "" OUTPUT_NAME native)
target_compile_options(opconform_bench PRIVATE -O3 -funroll-loops)
target_link_libraries(opconform_bench PRIVATE opconform_header Threads::Threads)
add_dependencies(opconform_bench opconform_cpu)
