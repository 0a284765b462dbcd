#include "partition/host/launch.hpp"

#include <algorithm>
#include <atomic>

#include "partition/kernels/list.hpp"
#include "runnel/detail/host_loop.hpp"

namespace runnel::detail {
namespace {

class SoloTeam {
 public:
  static constexpr unsigned width = 1;

  explicit SoloTeam(Word* bits) : bits_(bits) {}

  static unsigned lane() { return 0; }
  static void sync() {}
  static Count sum(Count value) { return value; }
  static Count first(Count value) { return value; }
  static unsigned sum_before(unsigned value, unsigned& total) {
    total = value;
    return 0;
  }
  [[nodiscard]] Word* bits() const { return bits_; }
  void set_bits(unsigned word, Word mask) const { bits_[word] |= mask; }
  void clear_bits(unsigned word, Word mask) const { bits_[word] &= ~mask; }

 private:
  Word* bits_;
};

/// The kernel is copied so that the compiler knows that no store changes it.
template <class Kernel>
[[gnu::flatten]] void run_items(const void* erased, Count begin, Count end) {
  const Kernel kernel = *static_cast<const Kernel*>(erased);
  if constexpr (std::is_base_of_v<TeamKernel, Kernel>) {
    Word bits[std::is_base_of_v<BitmapKernel, Kernel> ? chunk_words : 1];
    const SoloTeam team(bits);
    for (Count i = begin; i < end; ++i) kernel(i, team);
  } else {
    for (Count i = begin; i < end; ++i) kernel(i);
  }
}

/// Items differ in cost, so threads take a few at a time for as long as there are any.
void share_out(void (*run)(const void*, Count, Count), const void* kernel, Count count,
               Count least) {
  const auto threads = static_cast<Count>(host_concurrency());
  const Count grain = std::max(least, count / (threads * 16));
  if (count <= grain) return run(kernel, 0, count);
  std::atomic<Count> next = 0;  // The first item that no thread has taken.
  host_loop(static_cast<Index>(std::min(threads, divide_up(count, grain))), [&](Index, Index) {
    for (Count begin = 0; (begin = next.fetch_add(grain, std::memory_order_relaxed)) < count;) {
      run(kernel, begin, std::min(begin + grain, count));
    }
  });
}

template <class Kernel>
void launch(const void* kernel, Count count) {
  if constexpr (std::is_base_of_v<BitmapKernel, Kernel>) {
    count = static_cast<const Kernel*>(kernel)->items();
  }
  share_out(&run_items<Kernel>, kernel, count, std::is_base_of_v<TeamKernel, Kernel> ? 4 : 256);
}

template <class... Kernels>
void launch_from(KernelList<Kernels...> /*list*/, std::size_t number, const void* kernel,
                 Count count) {
  static constexpr void (*launchers[])(const void*, Count) = {&launch<Kernels>...};
  launchers[number](kernel, count);
}

}  // namespace

void launch_on_host(std::size_t number, const void* kernel, Count count) {
  launch_from(AllKernels{}, number, kernel, count);
}

}  // namespace runnel::detail
