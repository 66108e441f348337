add_subdirectory(worker)
add_subdirectory(selftest)
add_subdirectory(probe)
add_subdirectory(package)
