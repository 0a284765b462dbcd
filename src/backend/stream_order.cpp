#include "backend/stream_order.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {
namespace {

using StreamKind = StreamOrder::StreamId::Kind;
using Counts = std::vector<std::uint64_t>;

std::uint64_t& count_in(Counts& clock, std::size_t place) {
  if (clock.size() <= place) clock.resize(place + 1);
  return clock[place];
}

void merge(Counts& into, const Counts& other) {
  if (into.size() < other.size()) into.resize(other.size());
  for (std::size_t place = 0; place < other.size(); ++place) {
    into[place] = std::max(into[place], other[place]);
  }
}

bool wait_unasked(StreamKind a, StreamKind b) {
  return (a == StreamKind::legacy && b == StreamKind::blocking) ||
         (a == StreamKind::blocking && b == StreamKind::legacy);
}

}  // namespace

StreamOrder::StreamOrder(StreamId own, bool fenced_at_start) : streams_{{own, false, {1}}} {
  if (fenced_at_start) host_ = {1};
}

std::size_t StreamOrder::step(StreamId stream) {
  auto known = std::find_if(streams_.begin(), streams_.end(), [&](const Known& candidate) {
    return candidate.id.handle == stream.handle && !candidate.destroyed;
  });
  if (known == streams_.end()) known = streams_.insert(known, {stream});
  merge(known->clock, host_);
  for (const Known& other : streams_) {
    if (wait_unasked(known->id.kind, other.id.kind)) merge(known->clock, other.clock);
  }
  return known - streams_.begin();
}

void StreamOrder::enqueue(StreamId stream, std::string work) {
  const std::size_t place = step(stream);
  Known& known = streams_[place];
  if (count_in(known.clock, 0) == 0 && !early_) early_ = {work, stream.handle, true};
  ++count_in(known.clock, place);
  known.last_work = std::move(work);
}

void StreamOrder::record(const void* event, StreamId stream) {
  const std::size_t place = step(stream);
  events_[event] = streams_[place].clock;
}

void StreamOrder::wait(StreamId stream, const void* event) {
  const std::size_t place = step(stream);
  merge(streams_[place].clock, events_[event]);
}

void StreamOrder::host_waited(StreamId stream) {
  const std::size_t place = step(stream);
  merge(host_, streams_[place].clock);
}

void StreamOrder::host_waited_for_event(const void* event) { merge(host_, events_[event]); }

void StreamOrder::host_waited_for_all() {
  for (const Known& known : streams_) merge(host_, known.clock);
}

void StreamOrder::destroy(const void* stream) {
  for (Known& known : streams_) known.destroyed |= known.id.handle == stream;
}

std::optional<StreamOrder::Stray> StreamOrder::find_stray() {
  if (early_) return early_;
  step(streams_[0].id);
  for (std::size_t place = 1; place < streams_.size(); ++place) {
    Known& known = streams_[place];
    if (count_in(streams_[0].clock, place) < count_in(known.clock, place)) {
      return Stray{known.last_work, known.id.handle, false};
    }
  }
  return std::nullopt;
}

}  // namespace runnel::detail
