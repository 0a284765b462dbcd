#include "core/timeline.hpp"

namespace runnel::detail {
namespace {

std::atomic<Timeline*> newest_timeline = nullptr;
std::atomic<std::size_t> timeline_count = 0;

}  // namespace

void Timeline::publish() {
  ++timeline_count;
  while (!newest_timeline.compare_exchange_weak(older_, this)) {
  }
}

Timeline* Timeline::newest() { return newest_timeline; }
std::size_t Timeline::count() { return timeline_count; }

bool Timeline::poll_done(std::uint64_t number) {
  if (number <= completed()) return true;
  ProgressSource* device = source();
  if (device == nullptr) return false;
  device->poll(number);
  return number <= completed();
}

bool Timeline::listen(Stage stage, std::uint64_t number, Listener& listener) {
  if (!add_listener(stage, number, listener)) return false;
  ProgressSource* device = source();
  if (device != nullptr && stage == Stage::done) device->poll_while_awaited();
  return true;
}

void Timeline::demand(std::uint64_t number) {
  if (has_reached(Stage::released, number)) return;
  raise_to(demanded_, number);
  if (Gatherer* holding = gatherer()) holding->flush();
}

}  // namespace runnel::detail
