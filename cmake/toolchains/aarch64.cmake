# Debian's cross compiler for AArch64. It comes with no library but the C and C++ ones, which is
# enough for a build with OPCONFORM_CPU_ONLY.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# GCC notes each place where its calling convention changed in version 10.1.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
