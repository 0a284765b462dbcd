// Where a lane's work goes once it is ready: onto the stream, or into a batch for a graph.
#pragma once

#include <memory>

#include "schedule/stream_waits.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

class Batch;

/// Work that has left a batch for a GPU's stream. Retiring it may run the user's code, which is
/// therefore left until this is destroyed, when its owner holds no lock and no lane.
class SentWork {
 public:
  SentWork() = default;
  SentWork(const SentWork&) = delete;
  SentWork& operator=(const SentWork&) = delete;
  ~SentWork() {
    for (Work* work : works_) work->retire();
  }
  void add(Work& work) { works_.push_back(&work); }

 private:
  SmallVector<Work*, 64> works_;
};

/// One for each lane. The lane's owner uses it, and so does a batch that has work of that lane,
/// under one of the batch's mutexes. The owner flushes such a batch before it launches anything
/// itself.
class Sink {
 public:
  Sink(Timeline& timeline, Backend& backend, StreamOptions options)
      : timeline_(timeline),
        stream_(backend.make_stream(timeline, options)),
        keeps_work_(backend.runs_on_cpu()) {}

  /// Launches work whose dependencies are met, or gathers it into `batch`, which is only a hint and
  /// may be null. Returns whether it was gathered. If not, the caller releases its number.
  bool take(Work& work, Batch* batch, SentWork& sent) noexcept;

  /// Puts the work on the stream, or in its place a NoOperation if it fails.
  void launch(Work& work) noexcept;
  /// Whether the stream's next work would follow the event without a further wait.
  [[nodiscard]] bool is_ordered_after(Event event) const {
    return timeline_of(event) == &timeline_ || has_reached(Stage::done, event) ||
           waits_.covers(event);
  }
  void order_after(Event event);

  [[nodiscard]] Timeline& timeline() const { return timeline_; }
  [[nodiscard]] Stream& stream() const { return *stream_; }
  /// Whether the stream retires the work that it is given. Otherwise the caller does.
  [[nodiscard]] bool keeps_work() const { return keeps_work_; }

 private:
  bool try_copy_right_behind(const Work& work);

  Timeline& timeline_;
  const std::unique_ptr<Stream> stream_;
  const bool keeps_work_;
  StreamWaits waits_;
};

}  // namespace runnel::detail
