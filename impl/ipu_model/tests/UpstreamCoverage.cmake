# cmake -DOPCONFORM=<binary> -DPAGE=<upstream-coverage.md> -P UpstreamCoverage.cmake
# Fails unless each check that the page names is listed for cpu or for ipu-model.

foreach(backend cpu ipu-model)
  execute_process(COMMAND ${OPCONFORM} list --backend ${backend}
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(APPEND listed "\n${listing}")
endforeach()

file(READ ${PAGE} page)
string(REGEX MATCHALL "`[^`/ \n]+/[^`/ \n]+/[^`/ \n]+`" names "${page}")
if(NOT names)
  message(FATAL_ERROR "${PAGE} names no check")
endif()
foreach(name IN LISTS names)
  string(REPLACE "`" "" pattern ${name})
  string(REPLACE "*" "[a-z0-9]+" pattern ${pattern})
  if(NOT listed MATCHES "\n${pattern} ")
    message(SEND_ERROR "${PAGE} names ${name}, which opconform does not list")
  endif()
endforeach()
