#include "managed_array.hpp"

#include <cstring>
#include <stdexcept>

namespace managed {
namespace {

namespace rn = runnel;

struct Use {
  Storage* storage;
  Storage::Side side;
  bool writes;
};

// A submission calls all its hooks on one thread. A task's body may run, and submit, before the
// task's own post_launch, so the submissions under way form a stack.
thread_local std::vector<std::vector<Use>> submissions;
thread_local const rn::Launch* capturing = nullptr;

class Plugin final : public rn::Plugin {
 public:
  void pre_capture(rn::Launch& launch) override {
    submissions.emplace_back();
    capturing = &launch;
  }

  void post_capture(rn::Launch& /*launch*/) override { capturing = nullptr; }

  void pre_launch(rn::Launch& launch) override {
    for (const Use& use : submissions.back()) {
      launch.depend_on(use.storage->prepare(use.side, use.writes));
    }
  }

  void post_launch(rn::Launch& /*launch*/, rn::Event done) override {
    for (const Use& use : submissions.back()) use.storage->record(use.side, use.writes, done);
    submissions.pop_back();
  }

  void on_cancel(rn::Launch& /*launch*/) noexcept override {
    capturing = nullptr;
    submissions.pop_back();
  }
};

Storage::Side other(Storage::Side side) {
  return side == Storage::host ? Storage::device : Storage::host;
}

}  // namespace

std::shared_ptr<rn::Plugin> make_plugin() { return std::make_shared<Plugin>(); }

void* bind(Storage* storage, bool writes, void* bound) {
  if (capturing == nullptr) return bound;
  const Storage::Side side = storage->side_for(*capturing);
  submissions.back().push_back({storage, side, writes});
  return storage->memory(side);
}

Storage::Storage(rn::Device where, std::size_t bytes)
    : bytes_(bytes),
      transfers_(where, {.name = "managed transfers", .order = rn::Order::dataflow}),
      copies_{{transfers_.allocate_pinned(bytes), true}, {nullptr, false}} {
  if (bytes > 0) std::memset(copies_[host].memory, 0, bytes);
  try {
    copies_[device].memory = transfers_.allocate(bytes);
  } catch (const std::exception&) {
    transfers_.free(copies_[host].memory);
    throw;
  }
}

Storage::~Storage() {
  for (const Copy& copy : copies_) {
    transfers_.depend_on(copy.written);
    transfers_.depend_on(copy.reads);
    transfers_.free(copy.memory);
  }
}

Storage::Side Storage::side_for(const rn::Launch& launch) const {
  const rn::Device where = launch.queue().device();
  if (where == rn::Device{} || launch.operation() == rn::Operation::host_task) return host;
  if (where == transfers_.device()) return device;
  throw std::invalid_argument("a managed array of " + transfers_.device().id() +
                              " cannot be used on " + where.id());
}

std::vector<rn::Event> Storage::prepare(Side side, bool writes) {
  Copy& here = copies_[side];
  Copy& there = copies_[other(side)];
  if (!here.is_current) {
    // The write that made this copy stale came after all its reads.
    here.written = transfers_.copy(here.memory, there.memory, bytes_, {.after = there.written});
    here.is_current = true;
    there.reads.push_back(here.written);
  }
  std::vector<rn::Event> before{here.written};
  if (writes) {
    for (const Copy& copy : copies_)
      before.insert(before.end(), copy.reads.begin(), copy.reads.end());
  }
  return before;
}

void Storage::record(Side side, bool writes, rn::Event done) {
  Copy& here = copies_[side];
  if (writes) {
    here.written = done;
    copies_[other(side)].is_current = false;
    for (Copy& copy : copies_) copy.reads.clear();
    return;
  }
  // Events own nothing, so a finished one is simply forgotten.
  std::erase_if(here.reads, [](rn::Event read) { return read.done(); });
  here.reads.push_back(done);
}

void* Storage::open_on_host(bool writes) {
  for (const rn::Event before : prepare(host, writes)) before.wait();
  if (writes) record(host, true, rn::Event{});
  return copies_[host].memory;
}

}  // namespace managed
