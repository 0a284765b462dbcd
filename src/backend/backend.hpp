// What every kind of device provides. Code above this interface asks what a device can do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/command.hpp"
#include "backend/counters.hpp"
#include "runnel/queue_options.hpp"

namespace runnel::detail {

class Stopwatch;

/// Runs commands in order, and completes their numbers on one timeline. Apart from being waited
/// for, it is used by one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Holds later commands back until an event of another stream of this device, which must have
  /// been released.
  virtual void wait(Event event) = 0;
  /// If this throws, the command has not run, though the work of a ForeignCall may have, and then
  /// counts as for open_to_foreign_work(). It never throws for a NoOperation.
  virtual void enqueue(Command& command) = 0;
  /// As wait() and then enqueue() for a Copy, if it has a quicker way; otherwise it returns false.
  virtual bool copy_right_behind(Event /*event*/, const Command& /*copy*/) { return false; }
  /// Whether its next command may be a Passenger in a graph of that stream's.
  [[nodiscard]] virtual bool can_be_passenger(const Stream& /*leader*/) noexcept { return false; }
  /// The device's own handle, for work that is enqueued behind the stream's back. That work counts
  /// as part of the next command, which must be a NoOperation.
  virtual NativeStream open_to_foreign_work() { return nullptr; }
  /// Keeps the next kernel from starting before the last has ended.
  virtual void forbid_overlap() {}
  /// Holds later commands back until the work that a native event stands for now.
  virtual void wait_for_native(NativeEvent event);
  /// Gives back the scratch and the events of an idle stream. It takes them again if it is used
  /// again.
  virtual void shrink() noexcept {}
};

struct StreamOptions {
  enum class Kind {
    exclusive,  ///< A native stream of its own.
    shared,     ///< One of a few native streams, for when many timelines are needed.
    borrowed,   ///< The caller's, as given to adopt().
  };
  Kind kind = Kind::exclusive;
  Priority priority = Priority::normal;
};

/// A small copy to pinned memory that is made inside another stream's graph. That spares the host's
/// read of a result the wait between two streams, and the start of a copy engine.
struct Passenger {
  static constexpr std::size_t most_bytes = 256;

  const Command* copy;
  Stream* stream;  ///< The copy's own.
};

struct GraphNode {
  Command* command;  ///< A Kernel.
  Stream* stream;
  /// The earlier nodes that it follows. With theirs, they include the last on the same stream.
  std::span<const std::uint32_t> after;
  /// If there is one, the node makes that copy and does not run the command. A graph has one at
  /// most.
  const Passenger* passenger = nullptr;
};

/// A set of kernels that is enqueued for less than the sum of its parts.
class Graph {
 public:
  virtual ~Graph() = default;
  /// False while it cannot be enqueued, since too many of its earlier launches have not ended.
  [[nodiscard]] virtual bool is_ready() { return true; }
  /// As enqueueing each command on its stream. The nodes have the edges and the first stream that
  /// the graph was made with. All else may differ, though other kernels cost more. If this throws,
  /// none has run.
  virtual void enqueue(std::span<const GraphNode> nodes) = 0;
};

/// A stream outside any timeline, for a thread that waits for its own work.
class SideStream {
 public:
  virtual ~SideStream() = default;
  [[nodiscard]] virtual NativeStream native() const = 0;
  virtual void synchronize() = 0;
  /// Copies after the work so far, and waits.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Calls `work` with the device current on this thread.
  virtual void run(const std::function<void()>& work) = 0;
};

struct DeviceInfo {
  std::string name;
  std::size_t memory_bytes;
  bool shares_memory = false;  ///< It has one physical memory with the host.
};

/// What a device can do, as far as that is fixed when it is activated.
struct Capabilities {
  /// It takes work ahead of time, and can wait for its other streams by itself. Work for a device
  /// without streams runs on the worker threads, once all that it follows is done.
  bool has_streams = true;
  /// Commands run on the CPU, so a stream keeps each until it has run. Otherwise a command is the
  /// caller's again as soon as it is enqueued, and kernels need code for a GPU.
  bool runs_on_cpu = false;
  /// It spoils data that a body has promised to overwrite, so that a broken promise shows.
  bool poisons_overwrites = false;
  /// It runs a team as several threads, so that a missing barrier or unset shared memory shows.
  bool checks_teams = false;
  /// Host memory that its kernels use must come from allocate_pinned(), and not be pinned later.
  bool allocates_pinned = false;
  /// The names of the functions by which MPI libraries say whether they take pointers to the
  /// device's memory, and then nulls.
  std::array<const char*, 2> mpi_support_queries = {};
};

/// An active device. Any thread may call it, and finds its current context unchanged afterwards.
class Backend {
 public:
  Backend(Capabilities capabilities, std::size_t memory_bytes)
      : capabilities_(capabilities), memory_bytes_(memory_bytes) {}
  virtual ~Backend() = default;

  [[nodiscard]] const Capabilities& capabilities() const { return capabilities_; }
  [[nodiscard]] bool runs_on_cpu() const { return capabilities_.runs_on_cpu; }
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  Counters& counters() { return counters_; }

  /// The stream must last as long as the timeline, which is for ever.
  virtual std::unique_ptr<Stream> make_stream(Timeline& timeline, StreamOptions options) = 0;
  /// Points an idle stream of Kind::borrowed at the caller's. Returns whether that handle means
  /// another stream on any other thread.
  virtual bool adopt(Stream& stream, NativeStream native) = 0;
  /// Throws unless the caller's stream can take work for this device now.
  virtual void check_borrowed(NativeStream native) = 0;
  virtual std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes) = 0;
  /// Whether graphs would make the process lose memory, so that only a Replay should get them.
  [[nodiscard]] virtual bool graphs_leak() const { return false; }
  virtual std::unique_ptr<SideStream> make_side_stream() = 0;
  virtual TaskPlan plan_task(Completion asked) { return {asked}; }
  /// The shared memory that a team may have. On the CPU that is what the largest GPUs give.
  [[nodiscard]] virtual std::size_t most_shared_bytes() const { return std::size_t{227} << 10; }
  /// Null where the streams run on the CPU.
  virtual Stopwatch* stopwatch() { return nullptr; }
  /// Says which operation is to blame if the device is lost before the next call.
  virtual void suspect(const std::string& /*operation*/) {}
  /// Whether the program has reset the device, which frees its memory and unpins what it pinned.
  virtual bool was_reset() { return false; }

  /// Aligned to 256 bytes or more; null if the device is full.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory, std::size_t bytes) noexcept = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;

  /// Readies whole pages of host memory for asynchronous copies. Throws if it cannot.
  virtual void pin(void* /*memory*/, std::size_t /*bytes*/) {}
  virtual void unpin(void* /*memory*/) noexcept {}
  /// As allocate() and free(), for page-locked memory; see Capabilities::allocates_pinned.
  virtual void* allocate_pinned(std::size_t /*bytes*/) { return nullptr; }
  virtual void free_pinned(void* /*memory*/) noexcept {}
  /// Whether enqueueing a copy to or from this address could block the calling thread.
  [[nodiscard]] virtual bool copy_may_block(const void* /*address*/) { return false; }
  /// Throws unless the device can use the caller's memory at this address in place.
  virtual void check_lent(const void* /*address*/) {}
  /// Whether the address is in this device's own memory.
  [[nodiscard]] virtual bool holds(const void* address) = 0;

  /// Whether kernels can use what pin() has readied by its host address.
  [[nodiscard]] virtual bool can_address_pinned() { return true; }
  /// Whether it has memory that migrates by itself, and that the host may use while kernels run.
  [[nodiscard]] virtual bool has_managed_memory() { return false; }
  /// As allocate(), for such memory.
  virtual void* allocate_managed(std::size_t /*bytes*/) { return nullptr; }
  /// Enqueues the migration of managed memory to this device.
  virtual void migrate(NativeStream /*stream*/, const void* /*memory*/, std::size_t /*bytes*/) {}

 private:
  const Capabilities capabilities_;
  const std::size_t memory_bytes_;
  alignas(cache_line) Counters counters_;
};

/// Activates the device if need be.
Backend& backend_of(Device device);
/// The devices that have been activated, the host among them.
std::vector<Device> active_devices();

/// Whether the default device has one memory with the host. No GPU is activated.
bool default_device_shares_memory();
/// The GPU that has to allocate pinned arrays, if one has to. One that is active is preferred.
std::optional<Device> gpu_for_pinned_memory();

/// Counts a copy from one device's memory to another's.
void count_transfer(Device to, Device from, std::uint64_t bytes);

}  // namespace runnel::detail
