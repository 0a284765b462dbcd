find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND NOT RUNNEL_SANITIZE)
  add_test(NAME docs.publish COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/publish_test.py)
endif()

if(NOT (RUNNEL_HAS_MPI AND RUNNEL_HAS_CUDA AND TARGET CUDA::cublas))
  return()  # The manual's code uses both.
endif()

# Each block of C++ in the manual is compiled, as the body of a function. A comment on the line
# before it lists that function's parameters: <!-- given: rn::Queue queue, rn::Index n -->
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(program "#include \"docs/given.cuh\"\n")
set(count 0)
foreach(page IN LISTS pages)
  file(READ ${page} rest)
  set(passed "")
  while(rest MATCHES "(<!-- given: ([^\n]*) -->\n)?```cpp\n")
    set(parameters "${CMAKE_MATCH_2}")
    string(FIND "${rest}" "```cpp\n" start)
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)

    string(APPEND passed "${before}")
    string(REGEX MATCHALL "\n" line_ends "${passed}\n")
    list(LENGTH line_ends line)
    math(EXPR count "${count} + 1")
    string(APPEND program "void block_${count}(${parameters}) {\n"
                          "#line ${line} \"${page}\"\n${code}}\n")
  endwhile()
endforeach()
file(CONFIGURE OUTPUT manual.cu CONTENT "@program@" @ONLY)

add_library(manual-code OBJECT ${CMAKE_CURRENT_BINARY_DIR}/manual.cu)
target_include_directories(manual-code PRIVATE ..)
target_link_libraries(manual-code PRIVATE Runnel::mpi CUDA::cublas)
target_compile_options(manual-code PRIVATE -w)  # An excerpt leaves its results unused.
