// What all handles and views of one array share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "array/range_map.hpp"
#include "array/replica.hpp"
#include "runnel/detail/reference_count.hpp"

namespace runnel::detail {

/// What there is to know about an array over the caller's memory.
struct Loan {
  const Device where;
  const bool writable;
  /// Arrays and open accesses, but not views, work or a body's copies, which may outlast the loan.
  std::atomic<std::uint32_t> handles = 1;
  std::mutex giving_back = {};         ///< Taken before the array's lock.
  std::optional<Event> returned = {};  ///< Written under both locks.
  Dependencies last_uses = {};         ///< What `returned` follows. Set with it.
};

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
  void retain_handle(bool is_captured) {
    retain();
    if (loan_ && !is_captured) ++loan_->handles;
  }
  void release_handle(bool is_captured) noexcept {
    if (loan_ && !is_captured && --loan_->handles == 0) end_loan();
    release();
  }

  /// Null unless the memory is borrowed.
  [[nodiscard]] Loan* loan() const { return loan_.get(); }
  void borrow(const void* data, bool writable, Device where, Event ready);
  Event give_back();
  /// Throws if the access would write const memory.
  void check_may(Access access) const {
    if (loan_ && !loan_->writable && access != Access::read) refuse_write();
  }

  [[nodiscard]] Memory memory() const { return memory_; }
  /// Where the data of a use on `device` lies. An array with one copy has it on the host.
  [[nodiscard]] Device site_for(Device device) const {
    return memory_ == Memory::mirrored ? device : Device{};
  }
  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::size_t bytes_of(Index elements) const { return elements * element_bytes_; }

  /// Frees the copy of some array on a device that holds nothing unique and that no unreleased work
  /// counts on. Returns whether there was one.
  static bool drop_redundant_copy(Device device);

  struct OpenAccess {
    Event closed;
    const void* thread;
    Index begin, end;
    bool writes;
    bool awaited = false;  ///< Another thread's work may depend on `closed`.
  };

  /// Guards all that follows. Arrays are locked in the order of their addresses, and before lanes.
  SpinLock lock;
  RangeMap ranges;
  SmallVector<OpenAccess, 1> open_accesses;

  /// The replica that uses on `device` have, which is made if need be.
  Replica& replica_on(Device device) {
    const Device site = site_for(device);
    for (Replica* replica : replicas_) {
      if (replica->device() == site) return *replica;
    }
    return add_replica(site);
  }
  /// Hands over a device's replica, if it has one, and leaves later uses an empty one.
  Replica::Hold detach_replica(Device device);

 private:
  void destroy() noexcept;
  void end_loan() noexcept;
  void outwait(Event use) const noexcept;
  [[noreturn]] void refuse_write() const;
  bool drop_if_redundant(Device device);
  SmallVector<Event, 8> last_uses();
  Replica& add_replica(Device site);
  void enrol();

  const Memory memory_;
  std::unique_ptr<Loan> loan_;
  const std::size_t element_bytes_;
  const Index count_;
  const std::basic_string<char, std::char_traits<char>, RecyclingAllocator<char>> name_;
  SmallVector<Replica*, 2> replicas_;

  // The list of arrays that have several replicas, under a lock of its own.
  ArrayState* older_ = nullptr;
  ArrayState* newer_ = nullptr;
};

}  // namespace runnel::detail
