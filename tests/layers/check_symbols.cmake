# Fails if an object file uses a symbol that only higher layers define. The include rules miss that
# when a lower layer declares the function itself.
#
# OBJECTS lists the object files, and NM is the program that reads them. The folders of the layers
# lie in SOURCES, whose build folder is BINARIES.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/rules.cmake)

# The layers whose code is in an object file. Only a unity build gives more than one.
function(layers_in object result)
  cmake_path(NORMAL_PATH object)
  if(object MATCHES "\\.dir/Unity/")
    string(REGEX REPLACE "\\.o$" "" unity_source ${object})
    file(STRINGS ${unity_source} found REGEX "^#include ")
    string(REPLACE "#include \"${SOURCES}/" "" found "${found}")
  else()
    # The object's path is that of its source, with the target's own folder put in.
    string(REGEX REPLACE "/CMakeFiles/[^/]+\\.dir/" "/" found ${object})
    cmake_path(RELATIVE_PATH found BASE_DIRECTORY ${BINARIES})
  endif()
  list(TRANSFORM found REPLACE "/.*" "")
  list(REMOVE_DUPLICATES found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The mangled names that nm lists with this option.
function(symbols_of object option result)
  execute_process(COMMAND ${NM} --portability --extern-only ${option} ${object}
                  OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE " [^\n]*\n" ";" names "${table}")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

if(NOT OBJECTS)
  message(FATAL_ERROR "There are no object files to check")
endif()
foreach(object IN LISTS OBJECTS)
  layers_in(${object} layer)
  list(LENGTH layer count)
  if(count GREATER 1)
    message("Skipped: this unity build mixes layers in ${object}")
    return()
  elseif(NOT layer IN_LIST layers)
    message(FATAL_ERROR "${object} is in no known layer")
  endif()
  list(APPEND objects_of_${layer} ${object})
endforeach()

# Going down from the top, each definition replaces those of higher layers.
set(downwards ${layers})
list(REVERSE downwards)
foreach(layer IN LISTS downwards)
  foreach(object IN LISTS objects_of_${layer})
    symbols_of(${object} --defined-only symbols)
    foreach(symbol IN LISTS symbols)
      set(lowest_with_${symbol} ${layer})
    endforeach()
  endforeach()
endforeach()

set(higher ${layers})
foreach(layer IN LISTS layers)
  list(POP_FRONT higher)
  foreach(object IN LISTS objects_of_${layer})
    symbols_of(${object} --undefined-only symbols)
    cmake_path(GET object FILENAME name)
    foreach(symbol IN LISTS symbols)
      if(DEFINED lowest_with_${symbol} AND "${lowest_with_${symbol}}" IN_LIST higher)
        list(APPEND violations "${name} (${layer}) uses ${symbol} (${lowest_with_${symbol}})")
      endif()
    endforeach()
  endforeach()
endforeach()
if(violations)
  list(JOIN violations "\n  " text)
  message(FATAL_ERROR "These symbols break the layering (c++filt decodes them):\n  ${text}")
endif()
