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
list(FILTER headers EXCLUDE REGEX "/mdspan\\.hpp$")  # It needs the CUDA toolkit.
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

# What would give an empty or a wrong kernel must give one error under nvcc, with these words.
function(expect_nvcc_refusal name code words)
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "#include <algorithm>
#include <runnel/queue.hpp>
using runnel::Index;
struct Solver {
  void step();
  runnel::Queue queue;
  double factor;
};
void Solver::step() {
  const runnel::Array<double> array(4);
  [[maybe_unused]] const auto v = array.write();
  ${code};
}
")
  add_test(NAME refusal.${name}
           COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 --extended-lambda -arch=sm_75 -ptx
                   -I${PROJECT_SOURCE_DIR}/include ${name}.cu)
  set_tests_properties(refusal.${name} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*${words}"
                       FAIL_REGULAR_EXPRESSION "[2-9] errors detected")
endfunction()

if(RUNNEL_HAS_CUDA)
  set(loop "queue.parallel_for(4, [=] RUNNEL_FN(Index i)")
  expect_nvcc_refusal(std_max "${loop} { v[i] = std::max(v[i], 1.0); })" "__host__ function..max")
  expect_nvcc_refusal(host_function "${loop} { v[i] = runnel::detail::host_concurrency(); })"
                      "__host__ function[^\n]*host_concurrency")
  expect_nvcc_refusal(this "${loop} { v[i] = factor; })" "capture of 'this'")
  expect_nvcc_refusal(unmarked "queue.parallel_for(4, [=](Index i) { v[i] = 1; })"
                      "write .=. RUNNEL_FN")
endif()
