// Brings a set to where it is used: to a loop, to a body's view, or into an array of its points.

#include <cstring>

#include "array/blocking_copy.hpp"
#include "core/locks.hpp"
#include "index/state.hpp"
#include "partition/inputs.hpp"
#include "runnel/detail/set_domain.hpp"

namespace runnel::detail {
namespace {

class LateSet final : public LateDomain, public std::enable_shared_from_this<LateSet> {
 public:
  explicit LateSet(RawSets set) : set_(std::move(set)) {}

  Event prepare(Device device) const override {
    if (const std::optional<Sets> value = peek_value(set_)) {
      if (value->is_box() || (value->table && value->table->find(device) != nullptr)) {
        return ready_event(set_);
      }
    }
    const auto fetch = [self = shared_from_this(), device](Job& /*job*/) {
      if (!value_of(self->set_).is_box()) (void)self->table().view(device);
    };
    return submit_job(Device{}, fetch, {Operation::copy, "index space", ready_event(set_)});
  }

  Index bind(void* domain, Device device, Event loop) const override {
    const Sets value = value_of(set_);
    BoundSet bound{{}, frame_of(value.hull())};
    if (!value.is_box()) {
      const Sets sets = table();
      bound = {sets.view(device), sets.table->frame()};
      sets.table->find(device)->keep_until(loop);
    }
    std::memcpy(domain, &bound, sizeof bound);  // It is all that a SetDomain holds.
    return static_cast<Index>(value.volume(0));
  }

 private:
  Sets table() const {
    const Guard lock(mutex_);
    if (!table_.table) table_ = tabulate(value_of(set_));
    return table_;
  }

  RawSets set_;
  mutable Mutex mutex_;  // It is held while the table is built, so that only one is.
  mutable Sets table_ RUNNEL_GUARDED_BY(mutex_);
};

static_assert(sizeof(SetDomain<1>) == sizeof(BoundSet));

}  // namespace

std::shared_ptr<const LateDomain> set_domain(const RawSets& set) {
  return std::make_shared<LateSet>(set);
}

void write_points(const RawSets& sets, const RawArray& points) {
  if (points.size() == 0) return;
  const auto write = [sets, out = points.view(Access::overwrite)](Job& job) {
    const Sets table = tabulate(value_of(sets));
    Workspace work(job);
    for_each_slice(work, table, [&](const Slice& slice) {
      work.run(WritePoints{{},
                           slice.walk(),
                           table.table->frame(),
                           table.dimensions,
                           static_cast<Index*>(out.data) + slice.first_rank * table.dimensions},
               strips(slice.points));
    });
    work.synchronize();
  };
  submit_job(planned_device(sets), write, {Operation::set, "points", ready_event(sets)});
}

SetCopy copy_set(const RawSets& set) {
  const Sets value = await_value(set);
  if (value.is_box()) {
    SetCopy copy{.frame = frame_of(value.hull())};
    if (value.volume(0) == 0) copy.frame.extents[0] = 0;
    return copy;
  }
  const Sets table = tabulate(value);
  const TableSize size = table.size();
  SetCopy copy{Array<Word>(static_cast<Index>(size.bytes() / sizeof(Word)), "index space"),
               size.entries, table.start(0).word, table.table->frame()};
  const auto write = [table, size, out = copy.words.overwrite()](Job& job) {
    const Device device = job.device();
    const TableView view = table.view(device);
    const std::size_t entry_bytes = (size.entries + 1) * sizeof(Entry);
    blocking_copy(device, out.data(), device, view.entries, entry_bytes);
    if (size.words == 0) return;
    blocking_copy(device, out.data() + entry_bytes / sizeof(Word), device,
                  view.payload + table.start(0).word, size.words * sizeof(Word));
  };
  submit_job(table.table->device(), write, {Operation::copy, "index space"});
  return copy;
}

}  // namespace runnel::detail
