// Calls cuBLAS on Runnel's arrays. The task's views order it, and give it device pointers.
#include <cublas_v2.h>

#include <cstdio>
#include <runnel/runnel.hpp>
#include <stdexcept>

namespace rn = runnel;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

int main() {
  const int n = 1000;
  const rn::Queue queue;
  cublasHandle_t handle = nullptr;
  cudaSetDevice(queue.device().ordinal());
  check(cublasCreate(&handle));

  const rn::Array<double> x(n, "x"), y(n, "y");
  queue.fill(x, 20.0);
  queue.fill(y, 2.0);
  queue.task(
      [=, from = x.read(), to = y.write()](rn::Task& task) {
        const double factor = 2;
        check(cublasSetStream(handle, task.stream()));
        check(cublasDaxpy(handle, n, &factor, from.data(), 1, to.data(), 1));
      },
      {.name = "axpy", .completion = rn::Completion::stream});

  const double last = y.host_read()[n - 1];
  std::printf("The last value is %g\n", last);
  cublasDestroy(handle);
  return last == 42 ? 0 : 1;
}
