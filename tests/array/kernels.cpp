#include "array/kernels.hpp"

#include <atomic>
#include <thread>

#include "runnel/atomic.hpp"
#include "support/gpu_sleep.hpp"

namespace array_test {

struct CountUp {
  RUNNEL_FN void operator()(Index i) const { numbers[i] = first + static_cast<int>(i); }
  rn::View<int> numbers;
  int first;
};

struct Add {
  RUNNEL_FN void operator()(Index i) const { rn::atomic_add(numbers[i], amount); }
  rn::View<int> numbers;
  int amount;
};

struct Element {
  RUNNEL_FN Index operator()(Index i) const { return numbers[i]; }
  rn::View<const int> numbers;
};

struct Linger {
  RUNNEL_FN void operator()() const {
#ifdef RUNNEL_ON_GPU
    for (Index slept = 0; slept < microseconds; slept += 100) sleep_on_gpu(100'000);
#else
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
#endif
  }
  Index microseconds;
};

struct RunUntilSet {
  [[nodiscard]] RUNNEL_FN bool is_set() const {
#ifdef RUNNEL_ON_GPU
    return *static_cast<volatile int*>(flag) != 0;
#else
    return std::atomic_ref(*flag).load() != 0;
#endif
  }
  RUNNEL_FN void operator()() const {
    for (int tries = 0; tries < 50'000 && !is_set(); ++tries) Linger{100}();
  }
  int* flag;
};

template <int N>
struct WriteDigits {
  RUNNEL_FN void operator()(rn::Point<N> point) const {
    Index digits = 0;
    for (int axis = 0; axis < N; ++axis) digits = 10 * digits + point[axis];
    grid[point] = static_cast<int>(digits);
  }
  rn::Event submit(const rn::Queue& queue) const {
    rn::Box<N> box{{}, {}};
    for (int axis = 0; axis < N; ++axis) box.end[axis] = grid.extent(axis);
    return queue.parallel_for(box, *this);
  }
  rn::View<int, N> grid;
};

rn::Event count_up(const rn::Queue& queue, const rn::View<int>& numbers, int first,
                   const Options& options) {
  return queue.parallel_for(numbers.size(), CountUp{numbers, first}, options);
}

rn::Event add(const rn::Queue& queue, const rn::View<int>& numbers, int amount,
              const Options& options) {
  return queue.parallel_for(numbers.size(), Add{numbers, amount}, options);
}

rn::Event mix(const rn::Queue& queue, const rn::View<int>& to, const rn::View<const int>& from,
              const Options& options) {
  return queue.parallel_for(
      to.size(), [=] RUNNEL_FN(Index i) { to[i] = mixed(to[i], from[i]); }, options);
}

rn::Future<Index> sum(const rn::Queue& queue, const rn::View<const int>& numbers,
                      const Options& options) {
  return queue.reduce(numbers.size(), Index{0}, rn::Sum{}, Element{numbers}, options);
}

rn::Event linger(const rn::Queue& queue, std::chrono::microseconds duration,
                 const Options& options) {
  return queue.single(Linger{duration.count()}, options);
}

rn::Event run_until_set(const rn::Queue& queue, int* flag) {
  return queue.single(RunUntilSet{flag});
}

rn::Event copy_pairs(const rn::Queue& queue, const Nested& nested) {
  return queue.parallel_for(nested.pairs[0].to.size(), [=] RUNNEL_FN(Index i) {
    for (const Nested::Pair& pair : nested.pairs) pair.to[i] = pair.from[i];
  });
}

rn::Event write_digits(const rn::Queue& queue, const rn::View<int, 2>& grid) {
  return WriteDigits<2>{grid}.submit(queue);
}
rn::Event write_digits(const rn::Queue& queue, const rn::View<int, 3>& grid) {
  return WriteDigits<3>{grid}.submit(queue);
}
rn::Event write_digits(const rn::Queue& queue, const rn::View<int, 4>& grid) {
  return WriteDigits<4>{grid}.submit(queue);
}

rn::Event mix_managed(const rn::Queue& queue, Index count, const managed::Pointer<int>& to,
                      const managed::Pointer<const int>& from, const Options& options) {
  return queue.parallel_for(
      count, [=] RUNNEL_FN(Index i) { to[i] = mixed(to[i], from[i]); }, options);
}

#ifdef RUNNEL_GPU_COMPILER
__global__ void mix_kernel(int* to, const int* from, Index count) {
  Linger{2000}();
  for (Index i = threadIdx.x; i < count; i += blockDim.x) to[i] = mixed(to[i], from[i]);
}
#endif

void mix_directly([[maybe_unused]] rn::Device device, int* to, const int* from, Index count) {
#ifdef RUNNEL_GPU_COMPILER
  if (device.is_gpu()) {
    static_cast<void>(RUNNEL_RUNTIME(SetDevice)(device.ordinal()));
    mix_kernel<<<1, 128>>>(to, from, count);
    return;
  }
#endif
  for (Index i = 0; i < count; ++i) to[i] = mixed(to[i], from[i]);
}

}  // namespace array_test
