# Settings that the project's own targets share.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_HIP_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

# Gives a target the project's warnings and sanitizers.
function(runnel_target_defaults target)
  set(host_flags -Wall -Wextra -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Files that are compiled as one see each other's names.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wshadow=local>
                                             $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wshadow=local>)
  endif()
  if(RUNNEL_WERROR)
    list(APPEND host_flags -Werror)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
  endif()
  # Checks the annotations of src/core/locks.hpp. nvcc's host compiler may be another one.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wthread-safety>)
  string(REPLACE "," ";" sanitizers "${RUNNEL_SANITIZE}")
  foreach(sanitizer IN LISTS sanitizers)
    list(APPEND host_flags -fsanitize=${sanitizer} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${sanitizer})
  endforeach()
  foreach(flag IN LISTS host_flags)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX,HIP>:${flag}>
                                             $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${flag}>)
  endforeach()
endfunction()

# Makes a shared library export only Runnel's own names: the static CUDA runtime inside stays
# private. Helper threads run until exit, so it must never be unloaded.
function(runnel_library_defaults target)
  runnel_target_defaults(${target})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  # Templates depend on the layout of internals, which only a patch release is sure to keep.
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                        INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# For tests: makes a folder in which each of the headers that follow only includes `header`.
function(runnel_redirect_headers folder header)
  foreach(name IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "#include \"${header}\"\n")
  endforeach()
endfunction()

# Adds files that hold loop bodies. The GPU's compiler takes them where there is one, so that the
# bodies can run on a GPU too.
function(runnel_kernel_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(RUNNEL_KERNEL_LANGUAGE)
    set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target}
                                PROPERTIES LANGUAGE ${RUNNEL_KERNEL_LANGUAGE})
  endif()
endfunction()
