// Works out, from a body's calls to a device, whether its work lies within one stream's order.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace runnel::detail {

/// Each stream, each recorded event and the calling thread has a vector clock: how much of every
/// stream's work it is known to follow.
class StreamOrder {
 public:
  struct StreamId {
    /// CUDA's legacy stream and its blocking streams wait for each other unasked.
    enum class Kind { independent, blocking, legacy };
    const void* handle;
    Kind kind = Kind::independent;
  };
  struct Stray {
    std::string work;
    const void* stream;
    bool starts_early;  ///< Otherwise it ends late.
  };

  /// With `fenced_at_start`, all streams follow what `own` had before the body.
  StreamOrder(StreamId own, bool fenced_at_start);

  void enqueue(StreamId stream, std::string work);
  void record(const void* event, StreamId stream);
  void wait(StreamId stream, const void* event);
  void host_waited(StreamId stream);
  void host_waited_for_event(const void* event);
  void host_waited_for_all();
  /// The handle may come back as another stream.
  void destroy(const void* stream);

  /// Work that lies outside the order of the own stream, if the body ends now.
  [[nodiscard]] std::optional<Stray> find_stray();

 private:
  using Clock = std::vector<std::uint64_t>;  // By place in streams_; zero beyond its end.
  struct Known {
    StreamId id;
    bool destroyed = false;
    Clock clock = {};
    std::string last_work = {};
  };

  /// The stream's place. Its clock is brought up to what a new step on it follows.
  std::size_t step(StreamId stream);

  std::vector<Known> streams_;  // The own one is first, and its predecessors are its work number 1.
  std::map<const void*, Clock> events_;
  Clock host_;
  std::optional<Stray> early_;
};

}  // namespace runnel::detail
