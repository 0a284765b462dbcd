// A lease covers the whole array, so all that can run beside it is readers. Work that conflicts
// with it has not bound the array yet, and finds whichever block the lease leaves it.
#include "runnel/detail/host_lease.hpp"

#include <cstring>
#include <utility>

#include "array/transaction.hpp"
#include "core/process.hpp"
#include "memory/memory_manager.hpp"

namespace runnel::detail {
namespace {

class BlockLease final : public HostLease {
 public:
  explicit BlockLease(const RawView& view) : view_(view) {}
  ~BlockLease() override {
    if (block_ == nullptr || is_forked_child()) return;
    block_->slab->pool.free(*block_, {readers_.begin(), readers_.end()});
  }

  bool begin() {
    ArrayState& array = *ArrayState::of(view_.state);
    const Guard guard(array.lock);
    replica_ = &array.replica_on(Device{});
    if (!replica_->is_replaceable() || replica_->is_leased || replica_->block() == nullptr ||
        replica_->block()->memory != view_.data) {
      return false;
    }
    block_ = replica_->pool()->try_allocate(replica_->bytes());
    return replica_->is_leased = block_ != nullptr;
  }

  void end(bool is_kept) override {
    if (is_forked_child()) return;
    ArrayState& array = *ArrayState::of(view_.state);
    if (is_kept) {
      std::memcpy(block_->memory, view_.data, replica_->bytes());
      replica_->report_block(Move::Kind::free, *replica_->block(), nullptr);
      replica_->report_block(Move::Kind::allocate, *block_, nullptr);
    }
    {
      const Guard guard(array.lock);
      if (is_kept) {
        block_ = replica_->manager()->replace_block(*replica_, *block_);
        readers_ = array.last_uses();
      }
      replica_->is_leased = false;
    }
    view_ = {};
  }

 private:
  RawView view_;
  Replica* replica_ = nullptr;
  Block* block_ = nullptr;  // The spare one, until it changes places with the array's.
  SmallVector<Event, 8> readers_;
};

}  // namespace

void HostLease::allow(const RawArray& fresh) {
  if (fresh.size() > 0) use_of(fresh, Access::read).array->allow_leases();
}

std::unique_ptr<HostLease> HostLease::try_take(const RawView& view) {
  if (view.count == 0 || view.count != ArrayState::of(view.state)->size()) return nullptr;
  auto lease = std::make_unique<BlockLease>(view);
  return lease->begin() ? std::move(lease) : nullptr;
}

}  // namespace runnel::detail
