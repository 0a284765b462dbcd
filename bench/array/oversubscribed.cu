// Sweeps over twice as much data as the device may hold.
#include <array>
#include <cstdlib>
#include <runnel/queue.hpp>
#include <vector>

#include "harness/case.hpp"
#include "harness/cuda_check.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using rn::Index;

constexpr int array_count = 16, sweeps = 4;
constexpr Index length = Index{1} << 24;
constexpr std::size_t array_bytes = length * sizeof(double);

template <class Target>
struct AddIndex {
  RUNNEL_FN void operator()(Index i) const { values[i] += static_cast<double>(i); }
  Target values;
};

__global__ void add_index(AddIndex<double*> body) {
  body(Index{blockIdx.x} * blockDim.x + threadIdx.x);
}

bool has_all_sweeps(const double* values, int done) {
  for (Index i = 0; i < length; ++i) {
    if (values[i] != static_cast<double>(i * done)) return false;
  }
  return true;
}

/// A stream each for the copies in, the kernels and the copies out, so that all three overlap.
class ByHand {
 public:
  ByHand() {
    for (int array = 0; array < array_count; ++array) {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, array_bytes));
      std::fill_n(static_cast<double*>(memory), length, 0.0);
      on_host.emplace_back(static_cast<double*>(memory), cudaFreeHost);
    }
    for (Slot& slot : slots_) {
      for (cudaEvent_t* event : {&slot.loaded, &slot.computed, &slot.stored}) {
        check(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
      }
    }
  }

  void sweep() {
    for (int array = 0; array < array_count; ++array) {
      // The slot's last store is also after this array's, one sweep ago.
      Slot& slot = slots_[array % slots_.size()];
      double* host = on_host[array].get();
      check(cudaStreamWaitEvent(in_.get(), slot.stored));
      check(cudaMemcpyAsync(slot.memory.get(), host, array_bytes, cudaMemcpyDefault, in_.get()));
      check(cudaEventRecord(slot.loaded, in_.get()));
      check(cudaStreamWaitEvent(compute_.get(), slot.loaded));
      add_index<<<length / 256, 256, 0, compute_.get()>>>({slot.memory.get()});
      check(cudaEventRecord(slot.computed, compute_.get()));
      check(cudaStreamWaitEvent(out_.get(), slot.computed));
      check(cudaMemcpyAsync(host, slot.memory.get(), array_bytes, cudaMemcpyDefault, out_.get()));
      check(cudaEventRecord(slot.stored, out_.get()));
    }
  }
  void wait() { check(cudaStreamSynchronize(out_.get())); }

  std::vector<DeviceMemory<double>> on_host;

 private:
  struct Slot {
    DeviceMemory<double> memory = device_memory<double>(length);
    cudaEvent_t loaded = nullptr, computed = nullptr, stored = nullptr;
  };

  const OwnedStream in_ = make_stream(), compute_ = make_stream(), out_ = make_stream();
  std::array<Slot, array_count / 2> slots_;
};

Measurement measure_oversubscribed() {
  setenv("RUNNEL_MEMORY_LIMIT", std::to_string(array_count / 2 * array_bytes).c_str(), 1);
  const rn::Queue queue(gpu());
  std::vector<rn::Array<double>> arrays;
  while (arrays.size() < array_count) arrays.emplace_back(length);
  ByHand by_hand;

  const auto timed = [](auto sweep, auto wait) -> Round {
    return [=] {
      return 1e3 / sweeps * seconds([&] {
               for (int done = 0; done < sweeps; ++done) sweep();
               wait();
             });
    };
  };
  const auto our_sweep = [&] {
    for (const rn::Array<double>& array : arrays) {
      queue.parallel_for(length, AddIndex<rn::View<double>>{array.write()});
    }
  };
  constexpr int rounds = 5;
  const Measurement measured = alternate(rounds, timed(our_sweep, [&] { queue.wait(); }),
                                         timed([&] { by_hand.sweep(); }, [&] { by_hand.wait(); }));
  require(queue.device().counters().peak_bytes_in_use <= array_count / 2 * array_bytes,
          "Runnel keeps to the limit");
  for (int array = 0; array < array_count; ++array) {
    const auto ours = arrays[array].host_read();
    require(has_all_sweeps(ours.data(), (rounds + 1) * sweeps), "Runnel's arrays are right");
    require(has_all_sweeps(by_hand.on_host[array].get(), (rounds + 1) * sweeps),
            "the baseline's arrays are right");
  }
  return measured;
}

const Registration cases({
    {"array.oversubscribed", "ms", 1.3,
     "a sweep over 16 arrays of 128 MiB under a limit of 1 GiB, against copying each in and out of "
     "pinned memory, with the two directions and the kernels overlapped",
     Needs::gpu, measure_oversubscribed},
});

}  // namespace
}  // namespace bench
