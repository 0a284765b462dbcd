// A backend, an executor and a clock in which nothing happens until a test says so.
#pragma once

#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "schedule/scheduler.hpp"

namespace schedule_test {

using namespace runnel::detail;
using namespace std::chrono_literals;
namespace rn = runnel;
using rn::Event;

/// For each timeline, the last number that something is known to follow.
using Past = std::map<const Timeline*, std::uint64_t>;

/// It runs nothing. It notes what each command follows, and a test completes the timelines.
class ManualBackend final : public Backend {
 public:
  explicit ManualBackend(std::size_t capacity) : Backend({}, capacity) {}

  /// Null if the command has not been enqueued.
  [[nodiscard]] const Past* past_of(Event event) const {
    const auto found = pasts_.find({timeline_of(event), number_of(event)});
    return found == pasts_.end() ? nullptr : &found->second;
  }

  std::unique_ptr<Stream> make_stream(Timeline& timeline, StreamOptions /*options*/) override {
    timelines.push_back(&timeline);
    return std::make_unique<ManualStream>(*this);
  }
  std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes) override {
    ++graphs_built;
    return std::make_unique<ManualGraph>(*this, nodes);
  }
  bool adopt(Stream& /*stream*/, rn::NativeStream /*native*/) override { return false; }
  void check_borrowed(rn::NativeStream /*native*/) override {}
  std::unique_ptr<SideStream> make_side_stream() override { return nullptr; }

  void* allocate(std::size_t bytes) override {
    if (bytes > free_bytes()) return nullptr;
    allocated_ += bytes;
    return std::malloc(1);  // Nothing reads or writes it.
  }
  void free(void* memory, std::size_t bytes) noexcept override {
    allocated_ -= bytes;
    std::free(memory);
  }
  std::size_t free_bytes() override { return memory_bytes() - allocated_; }
  bool holds(const void* /*address*/) override { return false; }

  std::vector<Timeline*> timelines;
  std::vector<std::size_t> graph_sizes;  ///< Of each graph that has been launched.
  int stream_waits = 0, kernels = 0, shrunk_streams = 0, graphs_built = 0;
  int changed_nodes = 0;  ///< How often a graph's node has been given another kernel.

 private:
  class ManualStream final : public Stream {
   public:
    explicit ManualStream(ManualBackend& backend) : backend_(backend) {}

    void wait(Event event) override {
      ++backend_.stream_waits;
      follow(event);
    }
    void follow(Event event) {
      const Past* before = backend_.past_of(event);
      if (before == nullptr) std::abort();  // A wait for work that is on no stream could deadlock.
      for (const auto& [timeline, number] : *before) {
        past_[timeline] = std::max(past_[timeline], number);
      }
    }
    void enqueue(Command& command) override {
      std::uint64_t& last = past_[timeline_of(command.event)];
      if (number_of(command.event) <= last) std::abort();  // Out of order, or for a second time.
      backend_.kernels += command.is<Kernel>() ? 1 : 0;
      last = number_of(command.event);
      backend_.pasts_[{timeline_of(command.event), number_of(command.event)}] = past_;
    }
    void shrink() noexcept override { ++backend_.shrunk_streams; }

   private:
    ManualBackend& backend_;
    Past past_;
  };

  class ManualGraph final : public Graph {
   public:
    ManualGraph(ManualBackend& backend, std::span<const GraphNode> nodes) : backend_(backend) {
      for (const GraphNode& node : nodes) {
        built_.push_back({node.command->as<Kernel>().code, {node.after.begin(), node.after.end()}});
      }
    }

    void enqueue(std::span<const GraphNode> nodes) override {
      if (nodes.size() != built_.size()) std::abort();
      backend_.graph_sizes.push_back(nodes.size());
      for (const GraphNode& node : nodes) {
        Built& built = built_[&node - nodes.data()];
        if (!std::ranges::equal(node.after, built.after)) std::abort();
        const KernelCode* const code = node.command->as<Kernel>().code;
        backend_.changed_nodes += std::exchange(built.code, code) != code ? 1 : 0;
        auto& stream = static_cast<ManualStream&>(*node.stream);
        for (const std::uint32_t before : node.after) stream.follow(nodes[before].command->event);
        stream.enqueue(*node.command);
      }
    }

   private:
    struct Built {
      const KernelCode* code;
      std::vector<std::uint32_t> after;
    };

    ManualBackend& backend_;
    std::vector<Built> built_;
  };

  std::map<std::pair<const Timeline*, std::uint64_t>, Past> pasts_;
  std::size_t allocated_ = 0;
};

class ManualExecutor final : public Executor {
 public:
  void post_to_worker(Runnable& runnable) override { for_workers.push_back(&runnable); }
  void post_to_launch_thread(Runnable& runnable) override {
    for_launch_thread.push_back(&runnable);
  }
  bool post_after(Clock::duration delay, Timer& timer) override {
    if (refuses_threads) return false;
    timers.push_back(&timer);
    last_delay = delay;
    return true;
  }

  [[nodiscard]] bool has_spare_core() const override { return has_spare; }

  /// Runs the oldest of one list on the calling thread.
  static void run_one(std::deque<Runnable*>& posted) {
    Runnable* runnable = posted.front();
    posted.pop_front();
    runnable->run();
  }
  void run_all() {
    while (!is_idle()) run_one(for_launch_thread.empty() ? for_workers : for_launch_thread);
  }
  [[nodiscard]] bool is_idle() const { return for_workers.empty() && for_launch_thread.empty(); }

  std::deque<Runnable*> for_workers, for_launch_thread, timers;
  Clock::duration last_delay{};
  bool refuses_threads = false, has_spare = false;
};

/// A wait moves it on, in steps of `tick`, until the event has come.
class ManualClock final : public TimeSource {
 public:
  static constexpr std::chrono::microseconds tick{100};

  [[nodiscard]] Clock::time_point now() const override { return Clock::time_point{} + elapsed; }
  bool wait_for(Stage stage, Event event, Clock::duration at_most) override {
    for (const Clock::duration end = elapsed + at_most;
         !has_reached(stage, event) && elapsed < end;) {
      elapsed += tick;
      if (on_tick) on_tick();
    }
    return has_reached(stage, event);
  }

  Clock::duration elapsed{};
  std::function<void()> on_tick;  ///< What the rest of the world does meanwhile.
};

}  // namespace schedule_test
