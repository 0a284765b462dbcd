#include "schedule/batch.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

void Batch::forget_graphs() {
  const Guard guard(sending_);
  sender_.graphs().clear();
  new_shapes_ = 0;
  has_met_shapes_ = false;
}

Batch::Member* Batch::member_for(const Timeline* timeline) {
  for (Member& member : gathered_.members) {
    if (&member.sink->timeline() == timeline) return &member;
  }
  return nullptr;
}

/// A graph waits for other streams before its first kernel, which must not wait for what only a
/// later one needs.
bool Batch::would_delay_others(const Sink& sink, const Work& work) {
  if (gathered_.nodes.empty()) return false;
  for (const Dependency& dependency : work.dependencies) {
    const Event event = dependency.event;
    if (sink.is_ordered_after(event) || member_for(timeline_of(event)) != nullptr) continue;
    if (!poll_done(event)) return true;
  }
  return false;
}

void Batch::add_node(Member& member, Work& work) {
  needs_its_lane_ |= work.observed;
  SmallVector<std::uint32_t, 8> after;
  if (!member.nodes.empty()) after.push_back(member.nodes.back());
  for (const Dependency& dependency : work.dependencies) {
    if (timeline_of(dependency.event) == timeline_of(work.event)) continue;
    needs_its_lane_ |= !has_reached(Stage::done, dependency.event);
    const Member* other = member_for(timeline_of(dependency.event));
    if (other == nullptr) continue;
    const std::uint64_t place = number_of(dependency.event) - other->first_number;
    if (place < other->nodes.size()) after.push_back(other->nodes[place]);
  }
  std::sort(after.begin(), after.end());
  after.truncate(std::unique(after.begin(), after.end()));

  // Only a kernel with a single edge can overlap, so edges that others imply are left out.
  const auto first_edge = static_cast<std::uint32_t>(gathered_.edges.size());
  for (const std::uint32_t* edge = after.begin(); edge != after.end(); ++edge) {
    const auto implies = [&](std::uint32_t later) RUNNEL_REQUIRES(mutex_) {
      return gathered_.nodes[later].sink == gathered_.nodes[*edge].sink ||
             std::ranges::binary_search(gathered_.edges_of(later), *edge);
    };
    if (std::none_of(edge + 1, std::as_const(after).end(), implies))
      gathered_.edges.push_back(*edge);
  }
  member.nodes.push_back(static_cast<std::uint32_t>(gathered_.nodes.size()));
  gathered_.nodes.push_back({&work, member.sink, number_of(work.event), first_edge,
                             static_cast<std::uint32_t>(gathered_.edges.size()) - first_edge});
}

void Batch::add(Sink& sink, Work& work, SentWork& sent) noexcept {
  constexpr std::size_t most_nodes = 1024;
  Timeline& timeline = sink.timeline();
  const std::uint64_t number = number_of(work.event);
  const bool is_last = work.next == nullptr;
  const Guard guard(mutex_);
  if (would_delay_others(sink, work)) send_all(sent);
  Member* member = member_for(&timeline);
  if (member == nullptr) {
    member = &gathered_.members.emplace_back(Member{&sink, number});
    timeline.set_gatherer(this);
  }
  add_node(*member, work);
  timeline.set_last_gathered(number);
  // Another thread may have demanded the work before it was here to be flushed. A demand for later
  // work can wait while the owner is on its way there.
  const std::uint64_t demanded = timeline.demanded();
  const bool is_due = demanded >= member->first_number && (demanded <= number || is_last);
  if (is_due || gathered_.nodes.size() == most_nodes) send_all(sent);
}

void Batch::flush(SentWork& sent) noexcept {
  const Guard guard(mutex_);
  send_all(sent);
}

/// The place of the last kernel that the copy must follow, if it needs nothing but these kernels.
std::optional<std::size_t> Batch::place_for(const Work& copy) {
  const auto is_observed = [](const auto& node) { return node.work->observed; };
  if (gathered_.members.size() != 1 || std::ranges::any_of(gathered_.nodes, is_observed)) return {};
  const Member& member = gathered_.members[0];
  std::uint64_t last = 0;
  for (const Dependency& dependency : copy.dependencies) {
    if (timeline_of(dependency.event) == &member.sink->timeline()) {
      last = std::max(last, number_of(dependency.event));
    } else if (!has_reached(Stage::done, dependency.event)) {
      return {};
    }
  }
  if (last < member.first_number) return {};
  return last - member.first_number;
}

bool Batch::flush_with(Sink& sink, Work& copy, SentWork& sent) noexcept {
  const Guard guard(mutex_);
  if (const auto place = place_for(copy);
      place && sink.stream().can_be_passenger(gathered_.members[0].sink->stream())) {
    await_helper();
    const Guard sending(sending_);
    finish_passed(sent);
    has_met_shapes_.store(true, std::memory_order_relaxed);
    if (!copy.check_failure() && sender_.send_with(gathered_, {&copy, &sink.stream()}, *place)) {
      end_gathering(sent);
      return true;
    }
  }
  send_all(sent);
  return false;
}

void Batch::send(const GatheredKernels& kernels) noexcept {
  if (kernels.nodes.size() > 1) has_met_shapes_.store(true, std::memory_order_relaxed);
  sender_.send(kernels);
  new_shapes_.store(sender_.graphs().new_shapes(), std::memory_order_relaxed);
}

void Batch::empty_into(GatheredKernels& kernels, SentWork& sent) const {
  if (!backend_.runs_on_cpu()) {
    for (const GatheredKernels::Node& node : kernels.nodes) sent.add(*node.work);
  }
  kernels.nodes.clear();
  kernels.edges.clear();
  kernels.members.clear();
}

void Batch::send_passed() noexcept {
  const Guard guard(sending_);
  if (!std::exchange(has_unsent_, false)) return;
  is_helper_sending_.store(true, std::memory_order_relaxed);
  // Another core wrote these, and the driver would wait for each in turn.
  for (const GatheredKernels::Node& node : passed_.nodes) {
    for (std::size_t line = 0; line < 12; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(node.work) + line * cache_line);
    }
  }
  send(passed_);
  is_helper_sending_.store(false, std::memory_order_relaxed);
}

/// It is soon done, and waking from the mutex would take as long again.
void Batch::await_helper() const {
  for (Backoff backoff(std::chrono::microseconds(300));
       is_helper_sending_.load(std::memory_order_relaxed) && !backoff.is_sleeping();) {
    backoff.pause();
  }
}

void Batch::finish_passed(SentWork& sent) noexcept {
  if (std::exchange(has_unsent_, false)) send(passed_);
  empty_into(passed_, sent);
}

bool Batch::pass_on(SentWork& sent) noexcept {
  const Guard guard(mutex_);
  if (gathered_.members.size() != 1 || gathered_.nodes.size() < 2 || needs_its_lane_) {
    send_all(sent);
    return false;
  }
  await_helper();
  const Guard sending(sending_);
  finish_passed(sent);
  std::swap(gathered_, passed_);
  has_unsent_ = true;
  // It stays the lane's gatherer, so that whoever needs those kernels comes here.
  gathered_.members.push_back({passed_.members[0].sink, passed_.nodes.back().number + 1});
  return true;
}

void Batch::send_all(SentWork& sent) noexcept {
  if (gathered_.members.empty()) return;
  await_helper();
  {
    const Guard sending(sending_);
    finish_passed(sent);
    send(gathered_);
  }
  end_gathering(sent);
}

void Batch::end_gathering(SentWork& sent) noexcept {
  // From here on, the lanes' owners may use their sinks without the mutex.
  for (const Member& member : gathered_.members) member.sink->timeline().set_gatherer(nullptr);
  empty_into(gathered_, sent);
  needs_its_lane_ = false;
}

}  // namespace runnel::detail
