if(RUNNEL_SANITIZE)
  return()  # These only compile.
endif()

set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include)

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/runnel/*.hpp)
if(RUNNEL_HAS_MPI)
  file(GLOB mpi_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/runnel/mpi/*.hpp)
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
else()
  list(FILTER headers EXCLUDE REGEX "/mpi\\.hpp$")
endif()
add_test(NAME headers.compile_alone
         COMMAND ${check_syntax} ${mpi_flags} -DOMPI_SKIP_MPICXX -w -x c++ ${headers} ${mpi_headers})

# A call with a body of the wrong shape must give one error, which begins with these words.
function(expect_refusal name call words)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT
       "#include <runnel/queue.hpp>\nvoid misuse(runnel::Queue queue) { queue.${call}; }\n")
  add_test(NAME refusal.${name} COMMAND ${check_syntax} ${name}.cpp)
  set_tests_properties(refusal.${name} PROPERTIES ENVIRONMENT LC_ALL=C
                       PASS_REGULAR_EXPRESSION "error: static.assert[^\n]*${words}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # clang adds an error for the call.
    set_tests_properties(refusal.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "error: .*error: ")
  endif()
endfunction()

expect_refusal(loop "parallel_for(3, [] {})" "parallel_for: the body must")
expect_refusal(mutable "parallel_for(3, [n = 0](runnel::Index) mutable {})"
               "parallel_for: the body must")
expect_refusal(single "single([](int) {})" "single: the body must")
expect_refusal(task "task([] {})" "task: the body must")
expect_refusal(host_task "host_task([](int) {})" "host_task: the body must")
expect_refusal(reduce "reduce(3, 0, runnel::Sum{}, [] { return 1; })" "reduce: the body must")
expect_refusal(narrowing "reduce(3, 0, runnel::Sum{}, [](runnel::Index) { return 1.5; })"
               "the body's result would narrow")
