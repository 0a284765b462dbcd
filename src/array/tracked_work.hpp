#pragma once

#include "array/transaction.hpp"

namespace runnel::detail {

/// Work that uses arrays, and needs their addresses before it runs.
class TrackedWork : public Work {
 public:
  ~TrackedWork() override;

  /// Gives each use its address on `device`, now or when the work is prepared. The arrays must be
  /// locked.
  void attach(const Uses& uses, Device device);
  /// Takes over a reference to an array, for as long as the work lives.
  void keep(ArrayState& array) { kept_.push_back(&array); }

  bool prepare(bool may_block) override;
  bool start() noexcept override;

 private:
  void withdraw_claims() noexcept final;

  struct Binding {
    Replica* replica;
    std::size_t offset;
    void** pointer;
    std::size_t poisoned_bytes;
  };

  SmallVector<ArrayState*, 1> kept_;
  SmallVector<Binding, 1> bindings_;
  std::uint32_t bound_ = 0;
  Device location_;
};

/// The work that one of an array's own members does, or waits for.
class Chore : public TrackedWork {
 public:
  Chore(const char* call, ArrayState& array);
  [[nodiscard]] std::string label() const override;

 private:
  const char* call_;
  const ArrayState& array_;
};

/// Takes the work's place in its arrays and, through `place`, in a lane, all at once.
template <class Place>
Placement place_tracked(std::unique_ptr<TrackedWork> work, const Uses& uses, Device location,
                        Place place) {
  if (uses.empty()) return place(std::move(work));
  Transaction transaction(uses, location);
  transaction.plan(*work);
  work->attach(uses, location);
  const Placement placement = place(std::move(work));
  transaction.commit(placement.event);
  return placement;
}

}  // namespace runnel::detail
