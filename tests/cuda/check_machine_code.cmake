# Fails if any of Runnel's kernels in PROGRAM touches memory before it has waited for its
# predecessor. ACQBULK is the instruction that waits.
if(NOT CUOBJDUMP)
  message("Skipped: there is no cuobjdump")
  return()
endif()
execute_process(COMMAND ${CUOBJDUMP} -sass ${PROGRAM} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL
       "code for sm_[0-9]+|Function : [A-Za-z0-9_]+|ACQBULK| (LDG|LD|STG|ST|ATOMG?|REDG?)[. ][A-Z0-9.]*"
       tokens "${listing}")

set(waiting OFF)
set(read_only_loads 0)
foreach(token IN LISTS tokens)
  if(token MATCHES "^code for sm_([0-9]+)")
    set(architecture ${CMAKE_MATCH_1})
  elseif(token MATCHES "^Function")
    set(kernel ${token})
    set(waiting OFF)
    if(architecture GREATER_EQUAL 90 AND token MATCHES "runnel6detail[0-9]+[a-z]+_kernel")
      set(waiting ON)
    endif()
    set(checked ${waiting})
  elseif(token STREQUAL "ACQBULK")
    set(waiting OFF)
  elseif(waiting)
    message(FATAL_ERROR "${kernel} has${token} before its wait")
  elseif(checked AND token MATCHES "CONSTANT")
    math(EXPR read_only_loads "${read_only_loads} + 1")
  endif()
endforeach()

if(NOT listing MATCHES "code for sm_(9[0-9]|1[0-9][0-9])")
  message("Skipped: no machine code was built for a GPU that overlaps kernels")
elseif(read_only_loads EQUAL 0)
  message(FATAL_ERROR "no kernel has a read-only load, which is the kind that could move")
endif()
