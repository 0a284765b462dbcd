#pragma once

#include <memory>

#include "array/transaction.hpp"

namespace runnel::detail {

/// Work that uses arrays, and needs their addresses before it runs.
class TrackedWork : public Work {
 public:
  ~TrackedWork() override {
    for (ArrayState* array : kept_) array->release();
  }

  /// Asks for the address that each use has on `location`. The arrays must be locked.
  void attach(const Uses& uses, Device location, const Backend& backend) {
    location_ = location;
    const bool poisons = backend.capabilities().poisons_overwrites;
    for (const Use& use : uses) {
      use.array->lock.assume_held();
      Replica& replica = use.array->replica_on(location);
      const bool overwrites = use.access == Access::overwrite;
      memory.add(replica, use.pointer, use.array->bytes_of(use.begin),
                 overwrites && use.end - use.begin == use.array->size(), dependencies);
      if (!is<Kernel>() && use.pointer != nullptr) replica.note_shown();
      if (replica.may_be_watched()) may_be_held = false;
      if (!replica.is_mapped_for(backend)) map_after_binding(replica);
      if (overwrites && poisons) poison_at_start(use, uses);
    }
  }
  /// Takes over a reference to an array, for as long as the work lives.
  void keep(ArrayState& array) { kept_.push_back(&array); }

  bool start() noexcept override;

 protected:
  void after_binding() override;

  Device location_;  ///< Where it finds its arrays, which need not be its lane's device.

 private:
  /// What few operations need.
  struct Extras : Recycled {
    struct Stretch {
      void** pointer;
      std::size_t bytes;
    };
    SmallVector<Replica*, 4> unmapped;
    SmallVector<Stretch, 4> poisoned;
  };

  Extras& extras();
  void map_after_binding(Replica& replica);
  void poison_at_start(const Use& use, const Uses& uses);

  SmallVector<ArrayState*, 1> kept_;
  std::unique_ptr<Extras> extras_;
};

/// The work that one of an array's own members does, or waits for.
class ArrayWork : public TrackedWork {
 public:
  ArrayWork(const char* call, ArrayState& array);
  [[nodiscard]] std::string label() const override;

 private:
  const char* call_;
  const ArrayState& array_;
};

/// Takes the work's place in its arrays and, through `place()`, in a lane, all at once. The caller
/// owns the work until then, so that it is not destroyed under the arrays' locks.
template <class Place>
Placement place_tracked(TrackedWork& work, const Uses& uses, Device location,
                        const Backend& backend, Place place) {
  if (uses.empty()) return place();
  Transaction transaction(uses, location);
  transaction.plan(work);
  work.attach(uses, location, backend);
  const Placement placement = place();
  transaction.commit(placement.event);
  return placement;
}

}  // namespace runnel::detail
