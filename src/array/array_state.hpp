// What all handles and views of one array share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "array/lent_memory.hpp"
#include "array/range_map.hpp"
#include "array/replica.hpp"
#include "runnel/detail/reference_count.hpp"

namespace runnel::detail {

/// What there is to know about an array over the caller's memory.
struct Loan {
  const Device where;
  const LentMemory memory;
  const std::string_view name;  ///< The array's.
  /// Arrays and open accesses, but not views, work or a body's copies, which may outlast the loan.
  std::atomic<std::uint32_t> handles = 1;
  Mutex giving_back = {};              ///< Taken before the array's lock.
  std::optional<Event> returned = {};  ///< Written under both locks.
  Dependencies last_uses = {};         ///< What `returned` follows. Set with it.
};

struct HeldArray;

class ArrayState : public Recycled, private ReferenceCount {
 public:
  /// It starts with one reference.
  ArrayState(std::size_t element_bytes, Index count, std::string_view name, Memory memory);
  ArrayState(const ArrayState&) = delete;
  ArrayState& operator=(const ArrayState&) = delete;
  ~ArrayState();

  /// The two directions of RawView::state, which is all that a user's code sees of this.
  static ArrayState* of(ReferenceCount* count) { return static_cast<ArrayState*>(count); }
  ReferenceCount* references() { return this; }

  using ReferenceCount::retain;
  void release() noexcept {
    if (ReferenceCount::release()) destroy();
  }
  /// The same for a handle. The last one to go ends a loan, and waits for that.
  void retain_handle(Holder holder) {
    retain();
    if (holder == Holder::array) arrays_.fetch_add(1, std::memory_order_relaxed);
    if (holder == Holder::body_copy) body_copies_.fetch_add(1, std::memory_order_relaxed);
    if (loan_ && !comes_from_body(holder)) ++loan_->handles;
  }
  void release_handle(Holder holder) noexcept {
    if (holder == Holder::array) arrays_.fetch_sub(1, std::memory_order_relaxed);
    if (holder == Holder::body_copy) body_copies_.fetch_sub(1, std::memory_order_relaxed);
    if (loan_ && !comes_from_body(holder) && --loan_->handles == 0) end_loan();
    release();
  }

  /// How often a handle has left this data for a resized clone.
  [[nodiscard]] std::uint32_t resizes() const { return resizes_.load(std::memory_order_relaxed); }
  void note_resize() { ++resizes_; }
  /// Throws if that has happened since something saw this count, and no Array is left.
  void check_current(std::uint32_t seen, bool counts_body_copies = true) const {
    if (seen == resizes()) [[likely]]
      return;
    if (arrays_ == 0 && (!counts_body_copies || body_copies_ == 0)) {
      refuse_stale();
    }
  }

  /// Null unless the memory is borrowed.
  [[nodiscard]] Loan* loan() const { return loan_.get(); }
  void borrow(const void* data, bool writable, Device where, Event ready);
  Event give_back();
  /// Throws if the access would write const memory.
  void check_may(Access access) const {
    if (loan_ && !loan_->memory.writable && access != Access::read) refuse_write();
  }

  /// See HostLease.
  void allow_leases() { allows_leases_ = true; }
  [[nodiscard]] bool allows_leases() const { return allows_leases_; }

  [[nodiscard]] Memory memory() const { return memory_; }
  /// Where the data of a use on `device` lies. An array with one copy has it on the host.
  [[nodiscard]] Device site_for(Device device) const {
    return memory_ == Memory::mirrored ? device : Device{};
  }
  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::size_t bytes_of(Index elements) const { return elements * element_bytes_; }

  /// Whether the program still has an Array of it.
  [[nodiscard]] bool has_handles() const { return arrays_ > 0 || body_copies_ > 0; }

  struct OpenAccess {
    Event closed;
    Replica* replica;
    const void* thread;
    Index begin, end;
    bool writes;
    bool awaited = false;  ///< Another thread's work may depend on `closed`.
  };

  /// Arrays are locked in the order of their addresses, and before lanes. Clang cannot follow a
  /// Transaction's locks, so code under one calls assume_held().
  SpinLock lock;
  RangeMap ranges RUNNEL_GUARDED_BY(lock);
  SmallVector<OpenAccess, 1> open_accesses RUNNEL_GUARDED_BY(lock);
  HeldArray* first_held RUNNEL_GUARDED_BY(lock) = nullptr;  ///< By pending tasks; see TaskOrder.
  HeldArray* last_held RUNNEL_GUARDED_BY(lock) = nullptr;

  /// The replica that uses on `device` have, which is made if need be.
  Replica& replica_on(Device device) RUNNEL_REQUIRES(lock) {
    const Device site = site_for(device);
    for (Replica* replica : replicas_) {
      if (replica->device() == site) return *replica;
    }
    return add_replica(Replica::make(*this, site));
  }
  /// Puts it in the place of the one that its device has, and returns that. Dropping a replica
  /// takes a lock that comes before the array's.
  Replica::Hold replace_replica(Replica::Hold fresh) noexcept RUNNEL_REQUIRES(lock);
  /// The unfinished uses that nothing later stands for.
  SmallVector<Event, 8> last_uses() RUNNEL_REQUIRES(lock);

 private:
  void destroy() noexcept;
  void end_loan() noexcept;
  void outwait(Event use) const noexcept;
  void report_lost_writes(const char* cause) const noexcept;
  [[noreturn]] void refuse_write() const;
  [[noreturn]] void refuse_stale() const;
  Replica& add_replica(Replica::Hold replica) RUNNEL_REQUIRES(lock);

  const Memory memory_;
  bool allows_leases_ = false;
  std::atomic<std::uint32_t> resizes_ = 0, arrays_ = 1, body_copies_ = 0;
  std::unique_ptr<Loan> loan_;
  const std::size_t element_bytes_;
  const Index count_;
  const std::basic_string<char, std::char_traits<char>, RecyclingAllocator<char>> name_;
  SmallVector<Replica*, 2> replicas_ RUNNEL_GUARDED_BY(lock);
};

}  // namespace runnel::detail
