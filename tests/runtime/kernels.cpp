#include "runtime/kernels.hpp"

#include <atomic>
#include <runnel/atomic.hpp>
#include <thread>

#include "support/gpu_sleep.hpp"

namespace kernels {
namespace {

namespace rn = runnel;

struct Append {
  RUNNEL_FN void operator()() const { digits[0] = digits[0] * 10 + digit; }
  rn::View<Word> digits;
  Word digit;
};

struct Mix {
  RUNNEL_FN void operator()(rn::Index i) const {
#ifdef RUNNEL_ON_GPU
    if (salt % 8 == 0) sleep_on_gpu(20'000);
#endif
    const Word source = from[source_of(i, from.size(), salt)];
    if (mode == Mode::add_atomically) {
      rn::atomic_add(to[i], mixed(mode, 0, source, salt));
    } else {
      to[i] = mixed(mode, mode == Mode::update ? to[i] : 0, source, salt);
    }
  }
  rn::View<Word> to;
  rn::View<const Word> from;
  Mode mode;
  Word salt;
};

struct Element {
  RUNNEL_FN Word operator()(rn::Index i) const { return values[i]; }
  rn::View<const Word> values;
};

struct HoldUntil {
  RUNNEL_FN void operator()() const {
#ifdef RUNNEL_ON_GPU
    while (*static_cast<volatile int*>(open) == 0) sleep_on_gpu(100'000);
#else
    while (std::atomic_ref(*open) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
#endif
  }
  int* open;
};

}  // namespace

rn::Event hold_until(const rn::Queue& queue, int* open) {
  return queue.single(HoldUntil{open}, {.name = "hold"});
}

rn::Event append(const rn::Queue& queue, const Words& digits, Word digit,
                 const rn::LaunchOptions& options) {
  return queue.single(Append{digits.write(), digit}, options);
}

rn::Event mix(const rn::Queue& queue, const Words& to, const Words& from, Mode mode, Word salt,
              const rn::LaunchOptions& options) {
  const rn::View<Word> target = mode == Mode::overwrite ? to.overwrite()
                                : mode == Mode::update  ? to.write()
                                                        : to.write_shared();
  return queue.parallel_for(to.size(), Mix{target, from.read(), mode, salt}, options);
}

rn::Event sum_into(const rn::Queue& queue, const Words& total, const Words& values,
                   const rn::LaunchOptions& options) {
  return queue.reduce_into(total, values.size(), 0, rn::Sum{}, Element{values.read()}, options);
}

rn::Future<Word> sum(const rn::Queue& queue, const Words& values) {
  return queue.reduce(values.size(), Word{0}, rn::Sum{}, Element{values.read()});
}

}  // namespace kernels
