// Shows launches, moves and regions to a Kokkos Tools connector.
#include <cstdlib>
#include <string>

#include "core/outside_work.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "memory/moves.hpp"
#include "profile/kokkos/connector.hpp"
#include "profile/kokkos/fence.hpp"
#include "profile/kokkos/mpi_finalize.hpp"
#include "profile/kokkos/turns.hpp"
#include "queue/body_work.hpp"
#include "queue/plugin_list.hpp"
#include "runnel/profile_region.hpp"

namespace runnel {
namespace detail {
namespace kokkos {
namespace {

struct Kernel {
  Kernel(const Connector& connector, const Launch& launch)
      : entries(launch.operation() == Operation::reduce ? connector.parallel_reduce
                : launch.operation() == Operation::scan ? connector.parallel_scan
                                                        : connector.parallel_for),
        name(launch.name().empty() ? name_of(launch.operation()) : launch.name()),
        device(device_word(launch.operation() == Operation::host_task ? Device{}
                                                                      : launch.queue().device())) {}

  void begin() { entries.begin(name.c_str(), device, &id); }
  void end() const { entries.end(id); }

  KernelEntries entries;
  std::string name;
  std::uint32_t device;
  std::uint64_t id = 0;  ///< The connector's.
};

/// A copy of a Spot that outlasts its array.
struct Memory {
  explicit Memory(const Spot& spot)
      : space(space_of(spot.device)),
        label(spot.array && !spot.array->empty() ? std::string(*spot.array) : spot.describe()),
        address(spot.address) {}

  Space space;
  std::string label;
  const void* address;
};

/// The launch whose kernel this thread has begun and not ended, or zero.
thread_local std::uint64_t open_launch = 0;
/// The connector's own call for a fence is safe only in a call that it gets from the program.
thread_local bool may_fence = false;

/// An operation's body must not wait, since whoever has the turn may be waiting for it.
bool may_wait() {
  const ThreadState& thread = this_thread_state();
  return timeline_of(thread.running) == nullptr && !thread.in_loop_body && open_launch == 0;
}

class Tool final : public Plugin {
 public:
  explicit Tool(const Connector& connector) : connector_(connector) { mpi_hook_.try_to_attach(); }

  void pre_launch(Launch& launch) override {
    Kernel kernel(connector_, launch);
    if (!take_turn()) return;
    open_launch = launch.id();
    with_fence_allowed([&] { open_kernel_.emplace(std::move(kernel)).begin(); });
  }

  void post_launch(Launch& launch, Event done) override {
    const Operation operation = launch.operation();
    if (operation == Operation::task || operation == Operation::host_task) fence_.note_task(done);
    if (open_launch == launch.id()) {
      if (connector_.wants_fences) fence_.wait(done);
      return end_kernel();
    }
    turns_.post([kernel = Kernel(connector_, launch)]() mutable {
      kernel.begin();
      kernel.end();
    });
  }

  void on_cancel(Launch& launch) noexcept override {
    if (open_launch == launch.id()) end_kernel();
  }

  void report(const Move& move) {
    if (move.kind == Move::Kind::zero) return;
    turns_.post([this, kind = move.kind, bytes = move.bytes, to = Memory(move.to),
                 from = Memory(move.from)] {
      if (kind != Move::Kind::copy) {
        const auto& entry = kind == Move::Kind::free ? connector_.deallocate : connector_.allocate;
        return entry(to.space, to.label.c_str(), to.address, bytes);
      }
      connector_.begin_copy(to.space, to.label.c_str(), to.address, from.space, from.label.c_str(),
                            from.address, bytes);
      connector_.end_copy();
    });
  }

  void push_region(std::string_view name) {
    call_after_fence([this, text = std::string(name)] {
      ++open_regions_;
      connector_.push_region(text.c_str());
    });
  }

  void pop_region() {
    call_after_fence([this] {
      --open_regions_;
      connector_.pop_region();
    });
  }

  void fence() { fence_.wait(); }
  [[nodiscard]] bool is_finalized() const { return is_finalized_; }

  /// Connectors refuse to end inside a kernel or a region, where exit() may have been called.
  void finalize() {
    if (open_launch != 0) end_kernel();
    if (!turns_.take(2 * Fence::patience)) return;
    turns_.close();
    is_finalized_ = true;
    for (; open_regions_ > 0; --open_regions_) connector_.pop_region();
    connector_.finalize();
  }

 private:
  template <class Call>
  static void with_fence_allowed(const Call& call) {
    may_fence = true;
    call();
    may_fence = false;
  }

  bool take_turn() {
    if (!may_wait() || is_finalized_) return false;
    if (connector_.wants_fences) fence_.wait();
    if (!turns_.take(Fence::patience)) return false;
    mpi_hook_.try_to_attach();
    return true;
  }

  void end_kernel() {
    with_fence_allowed([&] { open_kernel_->end(); });
    open_launch = 0;
    turns_.give_up();
  }

  void call_after_fence(Turns::Call call) {
    if (!take_turn()) return turns_.post(std::move(call));
    with_fence_allowed(call);
    turns_.give_up();
  }

  const Connector connector_;
  Fence fence_;
  std::atomic<bool> is_finalized_ = false;
  Turns
      turns_;  // Only the thread that has the turn may call the connector or use the members below.
  std::optional<Kernel> open_kernel_;
  int open_regions_ = 0;
  MpiFinalizeHook mpi_hook_;
};

/// Null if none is asked for.
Tool* tool() { return static_cast<Tool*>(loaded_tool()); }

std::shared_ptr<Plugin> make_tool() {
  const auto connector = load_connector([](std::uint32_t /*device*/) {
    if (may_fence) tool()->fence();
  });
  if (!connector) return nullptr;
  enter_runtime();
  auto made = std::make_shared<Tool>(*connector);
  // This runs before the destructors of the connector's globals, and after pending work.
  std::atexit([] {
    if (!is_forked_child()) tool()->finalize();
  });
  finish_work_before_exit_handlers();
  return made;
}

}  // namespace
}  // namespace kokkos

void finalize_kokkos_tool() noexcept {
  kokkos::MpiFinalizeHook::note_finalize();
  // The connector may wait for other ranks, which must not be left waiting for this one's messages.
  finish_outside_work();
  try {
    // For the same reason, a rank that has launched nothing loads the connector now.
    auto* const tool = kokkos::tool();
    if (!tool || tool->is_finalized()) return;
    tool->fence();
    tool->finalize();
  } catch (const Error&) {
    return;  // It could not be loaded, which each submission reports.
  }
}

namespace {

/// It runs ahead of any constructor that could use Runnel, and loads nothing yet.
[[gnu::constructor(101)]] void offer_kokkos_tool() {
  set_tool_loader(kokkos::make_tool);
  set_move_listener_loader([]() -> MoveListener {
    if (!kokkos::tool()) return nullptr;
    return [](const Move& move) { kokkos::tool()->report(move); };
  });
}

}  // namespace

}  // namespace detail

ProfileRegion::ProfileRegion(std::string_view name) {
  auto* const tool = detail::kokkos::tool();
  if (tool && !detail::is_forked_child()) tool->push_region(name);
}

ProfileRegion::~ProfileRegion() {
  auto* const tool = detail::kokkos::tool();
  if (tool && !detail::is_forked_child()) tool->pop_region();
}

}  // namespace runnel
