// What a timeline's unfinished operations are doing. Scheduling never reads it. It serves those who
// ask why an event is not done: the check for a wait that cannot end, the watchdog, and exit.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/sync.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

class Labelled {
 public:
  /// What failures and logs call it.
  [[nodiscard]] virtual std::string label() const = 0;
  /// What logs blame for the memory that it takes and moves.
  [[nodiscard]] virtual std::string cause() const { return label(); }

 protected:
  ~Labelled() = default;
};

/// The operation with this number cannot finish before that event.
struct Stall {
  /// A stream on the CPU may be stalled in a running operation while a later one is parked.
  enum Place { running, parked };

  std::uint64_t number = 0;
  Event awaited;
};

/// What the open event of a manual timeline stands for, which says who will close it.
enum class ManualKind : std::uint8_t {
  user_event,
  access,    ///< An array access, which the timeline's thread holds open.
  message,   ///< Work that another library carries out.
  memory,    ///< A wait for memory, which a MemoryWaits closes when it is worth trying again.
  internal,  ///< Runnel closes it without the program's help.
};

/// A thread's wait for an event, so far.
struct Blocked {
  Clock::duration time{};
  bool has_deadline = true;  ///< If so, the thread may yet go on and free something itself.
};

/// The owner of events of ManualKind::memory.
class MemoryWaits {
 public:
  /// Says that this thread is blocked behind the event. The owner may close the
  /// event, so that its operation tries again or fails.
  virtual void note_blocked_thread(Event wait, Blocked blocked) noexcept = 0;

 protected:
  ~MemoryWaits() = default;
};

/// Any thread may call any member.
class TimelineStatus {
 public:
  /// A stall lapses by itself once its operation or its event is done.
  void set_stall(Stall::Place place, const Stall& stall);
  /// The first stall that holds up `number`, on a timeline that is done up to `completed`.
  [[nodiscard]] std::optional<Stall> stall(std::uint64_t number, std::uint64_t completed) const;

  /// The thread that runs the first unfinished operation, or holds it open; else null.
  void set_thread(const void* identity) { thread_.store(identity, std::memory_order_release); }
  [[nodiscard]] const void* thread() const { return thread_.load(std::memory_order_acquire); }

  /// Brackets an operation that runs on the CPU, which must live until the second call.
  void begin_running(const Labelled& work) { running_.store(&work, std::memory_order_release); }
  void end_running() {
    while (running_.exchange(nullptr) == nullptr) cpu_relax();  // Its label is being read.
  }
  /// That operation's label, or else a general word.
  [[nodiscard]] std::string running_label();

  /// The last operation whose body began as a task, and as a host task. The program can block
  /// those, which it cannot do to a loop.
  void set_last_task(std::uint64_t number) { last_task_.store(number, std::memory_order_release); }
  [[nodiscard]] std::uint64_t last_task() const { return last_task_; }
  void set_last_host_task(std::uint64_t number) {
    last_host_task_.store(number, std::memory_order_release);
  }
  [[nodiscard]] std::uint64_t last_host_task() const { return last_host_task_; }

  /// The last operation that a host thread carries out on a GPU. Waits for it spin as for a stream.
  std::atomic<std::uint64_t> last_gpu_job = 0;

  // For a manual timeline. They are set when its event is opened.
  std::atomic<ManualKind> manual_kind = ManualKind::user_event;
  std::atomic<MemoryWaits*> memory_waits = nullptr;

 private:
  mutable SpinLock lock_;
  std::array<Stall, 2> stalls_ RUNNEL_GUARDED_BY(lock_);  // By Stall::Place.
  std::atomic<std::uint64_t> last_task_ = 0;

  alignas(cache_line) std::atomic<const void*> thread_ = nullptr;
  std::atomic<const Labelled*> running_ = nullptr;  // Whoever swaps in null has it.
  std::atomic<std::uint64_t> last_host_task_ = 0;
};

}  // namespace runnel::detail
