# cmake -DSOURCES=<list> -DINCLUDES=<folders> -DOUTPUT=<file> -P Amalgamate.cmake
#
# Writes the C worker as one file that includes system headers alone. Each header that is found in
# INCLUDES stands where it is first included.
function(append_file path)
  file(READ ${path} rest)
  while(rest MATCHES "#include [<\"]((harness|opconform|dlpack)/[^>\"]+)[>\"]\n")
    set(line "${CMAKE_MATCH_0}")
    set(name "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "${line}" start)
    string(LENGTH "${line}" length)
    math(EXPR end "${start} + ${length}")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${end} -1 rest)
    file(APPEND ${OUTPUT}.part "${before}")
    get_property(is_included GLOBAL PROPERTY ${name})
    if(NOT is_included)
      set_property(GLOBAL PROPERTY ${name} TRUE)
      unset(header)
      find_file(header ${name} PATHS ${INCLUDES} NO_DEFAULT_PATH NO_CACHE REQUIRED)
      append_file(${header})
    endif()
  endwhile()
  file(APPEND ${OUTPUT}.part "${rest}\n")
endfunction()

file(WRITE ${OUTPUT}.part "\
/* opconform's worker for backends in C or C++, generated from its sources and DLPack's header. Both
 * are under the Apache License 2.0. Compile it for the Linux machine that runs the backend:
 *
 *     cc -O2 opconform-worker.c -o opconform-worker -ldl
 *
 * A C++ compiler needs `-x c` before the file's name. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

")
foreach(source IN LISTS SOURCES)
  append_file(${source})
endforeach()
file(RENAME ${OUTPUT}.part ${OUTPUT})
