#include "core/recycler.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>  // Its macros do nothing without the sanitizer.
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "core/process.hpp"
#include "core/sync.hpp"

namespace runnel::detail {
namespace {

constexpr std::size_t smallest = cache_line;
constexpr int classes = 11;  // 64 bytes to 64 KiB, which holds the largest kernel argument.
// Each class has a part of the arena to itself, or one backlog would leave the others on the heap.
constexpr std::size_t own_bytes = std::size_t{2} << 20, shared_bytes = std::size_t{32} << 20;
constexpr std::size_t arena_bytes = classes * own_bytes + shared_bytes;
constexpr std::align_val_t alignment{cache_line};

int class_of(std::size_t bytes) {
  return bytes <= smallest ? 0 : static_cast<int>(std::bit_width((bytes - 1) / smallest));
}
std::size_t bytes_of(int size_class) { return smallest << size_class; }
/// Blocks move between a thread and the depot this many at a time.
unsigned batch_of(int size_class) { return size_class <= 5 ? 64 : 2; }

struct FreeBlock {
  FreeBlock* next;
  FreeBlock* ahead;       // The third after it in its chain, if any.
  FreeBlock* next_chain;  // These two are set in a chain's first block, in the depot.
  unsigned length;
};

struct Chain {
  FreeBlock* first;
  unsigned length;

  void push(void* block) {
    first = new (block) FreeBlock{first, length >= 3 ? first->next->next : nullptr, nullptr, 0};
    ++length;
  }
};

/// A forked child does without it, since a thread that is gone may hold its lock.
class Depot {
 public:
  [[nodiscard]] bool owns(const void* block) const {
    return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(arena_) <
           arena_bytes;
  }

  Chain take(int size_class) {
    if (is_forked_child()) return {};
    const Guard guard(lock_);
    if (FreeBlock* first = chains_[size_class]) {
      chains_[size_class] = first->next_chain;
      return {first, first->length};
    }
    Chain fresh{};
    const std::size_t bytes = bytes_of(size_class);
    for (; fresh.length < batch_of(size_class); used_ += bytes) {
      if (own_used_[size_class] < own_bytes) {
        own_used_[size_class] += bytes;
      } else if (shared_used_ + bytes <= shared_bytes) {
        shared_used_ += bytes;
      } else {
        break;
      }
      fresh.push(arena_ + used_);
    }
    return fresh;
  }

  void give(int size_class, Chain chain) {
    if (chain.first == nullptr || is_forked_child()) return;
    chain.first->length = chain.length;
    const Guard guard(lock_);
    chain.first->next_chain = std::exchange(chains_[size_class], chain.first);
  }

 private:
  // Its pages cost nothing until they are touched.
  std::byte* const arena_ = static_cast<std::byte*>(::operator new(arena_bytes, alignment));
  alignas(cache_line) SpinLock lock_;
  std::size_t used_ RUNNEL_GUARDED_BY(lock_) = 0;
  std::size_t shared_used_ RUNNEL_GUARDED_BY(lock_) = 0;
  std::array<std::size_t, classes> own_used_ RUNNEL_GUARDED_BY(lock_){};
  std::array<FreeBlock*, classes> chains_ RUNNEL_GUARDED_BY(lock_){};
};

/// Blocks for when the heap has run out. They are cut off in turn, and reused once all are back.
class Reserve {
 public:
  [[nodiscard]] bool is_in_use() const { return blocks_.load(std::memory_order_relaxed) > 0; }
  [[nodiscard]] bool owns(const void* block) const {
    return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(bytes_) <
           sizeof bytes_;
  }

  void* take(std::size_t bytes) {
    const Guard guard(lock_);
    if (bytes > sizeof bytes_ - used_) {
      std::fputs("runnel: the host's heap has run out, and so has the reserve for that\n", stderr);
      std::abort();
    }
    ++blocks_;
    return bytes_ + std::exchange(used_, used_ + (bytes + smallest - 1) / smallest * smallest);
  }
  void give() {
    if (is_forked_child()) return;
    const Guard guard(lock_);
    if (--blocks_ == 0) used_ = 0;
  }

 private:
  SpinLock lock_;
  std::atomic<std::size_t> blocks_ = 0;  // Written under the lock.
  std::size_t used_ RUNNEL_GUARDED_BY(lock_) = 0;
  alignas(cache_line) std::byte bytes_[std::size_t{8} << 20] = {};  // Untouched, it costs nothing.
};
constinit Reserve reserve;

/// Trivially destructible, so that it still works in the destructors of other thread-locals.
struct ThreadCache {
  std::array<Chain, classes> current, spare;
  Depot* depot;
  bool closed;
};
thread_local ThreadCache thread_cache;

[[gnu::noinline]] void flush(ThreadCache& cache) {
  for (int size_class = 0; size_class < classes; ++size_class) {
    cache.depot->give(size_class, std::exchange(cache.current[size_class], {}));
    cache.depot->give(size_class, std::exchange(cache.spare[size_class], {}));
  }
}

struct CacheCloser {
  ~CacheCloser() {
    flush(thread_cache);
    thread_cache.closed = true;
  }
};

[[gnu::noinline]] void enrol(ThreadCache& cache) {
  cache.depot = &immortal<Depot>();
  thread_local const CacheCloser closer;
  finish_work_if_this_thread_exits();
}

ThreadCache& open_cache() {
  ThreadCache* cache = &thread_cache;
  asm("" : "+r"(cache));  // Or the compiler would call the loader for the address at each use.
  if (cache->depot == nullptr) [[unlikely]] {
    enrol(*cache);
  }
  return *cache;
}

/// Another core most likely used the block last.
void prefetch(const FreeBlock* block, int size_class) {
  if (block == nullptr) return;
  size_class >= 3 ? prefetch_to_write<8>(block) : prefetch_to_write(block);
}

[[gnu::noinline]] bool refill(ThreadCache& cache, int size_class) {
  Chain& chain = cache.current[size_class];
  chain = std::exchange(cache.spare[size_class], {});
  if (chain.first == nullptr) chain = cache.depot->take(size_class);
  if (chain.first == nullptr) return false;
  prefetch(chain.first, size_class);
  prefetch(chain.first->next, size_class);
  return true;
}

}  // namespace

void* take_block(std::size_t bytes) {
  const int size_class = class_of(bytes);
  if (size_class >= classes) return ::operator new(bytes, alignment);
  ThreadCache& cache = open_cache();
  Chain& chain = cache.current[size_class];
  if (chain.first == nullptr && !refill(cache, size_class)) return ::operator new(bytes, alignment);
  FreeBlock* block = std::exchange(chain.first, chain.first->next);
  --chain.length;
  prefetch(block->ahead, size_class);
  if (cache.closed) [[unlikely]] {
    flush(cache);
  }
  ASAN_UNPOISON_MEMORY_REGION(block, bytes_of(size_class));
  return block;
}

void* take_block_without_fail(std::size_t bytes) noexcept try {
  return take_block(bytes);
} catch (const std::bad_alloc&) {
  return reserve.take(bytes);
}

void check_heap() {
  if (reserve.is_in_use()) [[unlikely]] {
    ::operator delete(::operator new (std::size_t{1} << 16));
  }
}

void give_block(void* block, std::size_t bytes) noexcept {
  if (reserve.owns(block)) return reserve.give();
  ThreadCache& cache = open_cache();
  if (!cache.depot->owns(block)) {
    ::operator delete(block, alignment);
    return;
  }
  const int size_class = class_of(bytes);
  ASAN_POISON_MEMORY_REGION(static_cast<FreeBlock*>(block) + 1,
                            bytes_of(size_class) - sizeof(FreeBlock));
  Chain& chain = cache.current[size_class];
  if (chain.length >= batch_of(size_class)) {
    cache.depot->give(size_class, std::exchange(cache.spare[size_class], std::exchange(chain, {})));
  }
  chain.push(block);
  if (cache.closed) [[unlikely]] {
    flush(cache);
  }
}

}  // namespace runnel::detail
