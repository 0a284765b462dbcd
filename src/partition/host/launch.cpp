#include "partition/host/launch.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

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
  void put_bit(unsigned at, bool value) const {
    value ? set_bits(at / 64, Word{1} << at % 64) : clear_bits(at / 64, Word{1} << at % 64);
  }
  [[nodiscard]] unsigned bit(unsigned at) const { return (bits_[at / 64] >> at % 64) & 1; }

 private:
  Word* bits_;
};

/// The kernel is copied so that the compiler knows that no store changes it.
template <class Kernel>
[[gnu::flatten]] void run_items(const void* erased, Count begin, Count end) {
  const Kernel kernel = *static_cast<const Kernel*>(erased);
  if constexpr (std::is_base_of_v<TeamKernel, Kernel>) {
    alignas(BitBlock) Word bits[std::is_base_of_v<BitmapKernel, Kernel> ? chunk_words : 1];
    const SoloTeam team(bits);
    for (Count i = begin; i < end; ++i) kernel(i, team);
  } else {
    for (Count i = begin; i < end; ++i) kernel(i);
  }
}

using RunItems = void (*)(const void* kernel, Count begin, Count end);

#ifdef __x86_64__
/// Teams mostly shift and search bits, which these extensions do in far fewer steps.
template <class Kernel>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2")]] void run_items_with_bmi(const void* kernel,
                                                                       Count begin, Count end) {
  run_items<Kernel>(kernel, begin, end);
}

/// Measuring a bitmap is counting its bits, which these do for several words at once.
template <class Kernel>
[[gnu::flatten, gnu::target("bmi,bmi2,avx512vl,avx512vpopcntdq")]] void run_items_with_avx512(
    const void* kernel, Count begin, Count end) {
  run_items<Kernel>(kernel, begin, end);
}

template <class Kernel>
constexpr bool measures_bitmaps = false;
template <class Cells>
constexpr bool measures_bitmaps<MeasureHeavy<Cells>> = true;
#endif

template <class Kernel>
RunItems quickest_code() {
#ifdef __x86_64__
  if constexpr (measures_bitmaps<Kernel>) {
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vpopcntdq")) {
      return &run_items_with_avx512<Kernel>;
    }
  }
  if constexpr (std::is_base_of_v<TeamKernel, Kernel>) {
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
      return &run_items_with_bmi<Kernel>;
    }
  }
#endif
  return &run_items<Kernel>;
}

/// Items differ in cost, so threads take a few at a time for as long as there are any. Each starts
/// in a region of its own, since neighbouring items tend to write the same memory.
void share_out(RunItems run, const void* kernel, Count count, Count least) {
  const auto threads = static_cast<Count>(host_concurrency());
  const Count grain = std::max(least, count / (threads * 32));
  if (count <= grain) return run(kernel, 0, count);
  const Count regions = std::min(threads, divide_up(count, grain));
  const Count region_items = divide_up(count, regions);
  struct alignas(64) Progress {
    std::atomic<Count> taken = 0;  // The items of one region that threads have taken.
  };
  std::vector<Progress> progress(regions);
  host_loop(static_cast<Index>(regions), [&](Count own, Count /*past*/) {
    for (Count turn = 0; turn < regions; ++turn) {
      const Count region = (own + turn) % regions;
      const Count end = std::min(count, (region + 1) * region_items);
      const auto take = [&] {
        return region * region_items +
               progress[region].taken.fetch_add(grain, std::memory_order_relaxed);
      };
      for (Count begin = take(); begin < end; begin = take()) {
        run(kernel, begin, std::min(begin + grain, end));
      }
    }
  });
}

template <class Kernel>
void launch(const void* kernel, Count count) {
  if constexpr (std::is_base_of_v<BitmapKernel, Kernel>) {
    count = static_cast<const Kernel*>(kernel)->items();
  }
  share_out(quickest_code<Kernel>(), kernel, count,
            std::is_base_of_v<TeamKernel, Kernel> ? 4 : 256);
}

template <class... Kernels>
void launch_from(KernelList<Kernels...> /*list*/, std::size_t number, const void* kernel,
                 Count count) {
  static constexpr void (*by_number[])(const void*, Count) = {&launch<Kernels>...};
  by_number[number](kernel, count);
}

}  // namespace

void launch_on_host(std::size_t number, const void* kernel, Count count) {
  launch_from(AllKernels{}, number, kernel, count);
}

}  // namespace runnel::detail
