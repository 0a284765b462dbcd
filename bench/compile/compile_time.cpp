// What Runnel's headers add to the time that nvcc takes.
#include <cstdlib>

#include "harness/case.hpp"

namespace bench {
namespace {

Round compiling(const std::string& file) {
  const std::string command =
      R"("$BENCH_NVCC" -std=c++20 --extended-lambda -O3 -DNDEBUG -arch=sm_90 -c -o /dev/null )"
      R"(-I"$BENCH_SOURCE/include" "$BENCH_SOURCE/bench/compile/")" +
      file;
  return [=] {
    return seconds([&] { require(std::system(command.c_str()) == 0, file + " compiles"); });
  };
}

Measurement compile_one_loop() {
  setenv("BENCH_NVCC", RUNNEL_BENCH_NVCC, 1);
  setenv("BENCH_SOURCE", RUNNEL_BENCH_SOURCE, 1);
  return alternate(3, compiling("with_runnel.cu"), compiling("plain.cu"));
}

const Registration registration({
    {"compile.loop", "s", 3.0,
     "nvcc on a file with runnel.hpp and one parallel_for, against one with <vector> and a kernel",
     Needs::host, compile_one_loop},
});

}  // namespace
}  // namespace bench
