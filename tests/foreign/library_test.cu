// Libraries that launch on the default stream.
#include <cublas_v2.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>

#include "foreign/race.cuh"

namespace foreign_test {
namespace {

using namespace runnel;

constexpr Index count = 1 << 20;

struct Count {
  RUNNEL_FN void operator()(Index i) const { values[i] = static_cast<double>(i); }
  View<double> values;
};

class Library : public testing::TestWithParam<Completion> {
 protected:
  void TearDown() override {
    EXPECT_EQ(context_fences() == fences_before, GetParam() == Completion::observed);
  }

  const Queue queue;
  const std::uint64_t fences_before = context_fences();
};

INSTANTIATE_TEST_SUITE_P(, Library, testing::Values(Completion::automatic, Completion::observed),
                         [](const auto& test) {
                           return test.index == 0 ? "automatic" : "observed";
                         });

TEST_P(Library, CublasIsOrdered) {
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const auto two = device_int(2);
  expect_fenced(queue, GetParam(), always(nullptr), [&](cudaStream_t, int* cell) {
    cublasScopy(handle, 1, reinterpret_cast<float*>(two.get()), 1, reinterpret_cast<float*>(cell),
                1);
  });

  const Array<double> x(count), y(count);
  queue.parallel_for(count, Count{x.overwrite()});
  queue.task(
      [handle, in = x.read(), out = y.write()](Task&) {
        const double factor = 3;
        cublasDaxpy(handle, count, &factor, in.data(), 1, out.data(), 1);
      },
      {.completion = GetParam()});
  EXPECT_EQ(y.host_read()[count - 1], 3.0 * (count - 1));
  cublasDestroy(handle);
}

TEST_P(Library, ThrustIsOrdered) {
  expect_fenced(queue, GetParam(), always(nullptr), [](cudaStream_t, int* cell) {
    thrust::fill_n(thrust::cuda::par_nosync, cell, 1, 2);
  });

  const Array<double> x(count);
  double sum = 0;
  queue.parallel_for(count, Count{x.overwrite()});
  queue.task([&sum, in = x.read()](
                 Task&) { sum = thrust::reduce(thrust::device, in.data(), in.data() + count); },
             {.completion = GetParam()});
  queue.wait();
  EXPECT_EQ(sum, 0.5 * count * (count - 1));
}

}  // namespace
}  // namespace foreign_test
