#include "core/watchdog.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/known_settings.hpp"
#include "core/ranks.hpp"
#include "core/timeline.hpp"

namespace runnel::detail {
namespace {

using Seconds = std::chrono::duration<double>;

/// Zero if the watchdog is off.
Clock::duration first_patience() {
  static const auto patience =
      std::chrono::ceil<Clock::duration>(Seconds(setting::watchdog().value_or(0)));
  return patience;
}

bool is_wait_for_memory(Event event) {
  Timeline& timeline = *timeline_of(event);
  return timeline.is_manual() && timeline.status().manual_kind == ManualKind::memory;
}

struct Note {
  std::string label;
  std::vector<Event> inputs;
};

class Notes {
 public:
  void put(Event event, Note note) {
    // A GPU's progress is unknown until someone asks, but its driver holds far fewer than this.
    constexpr std::uint64_t most_on_stream = 1 << 16;
    const Timeline& timeline = *timeline_of(event);
    const std::uint64_t released = timeline.source() == nullptr ? 0 : timeline.released();
    const std::uint64_t over =
        std::max(timeline.completed(), released - std::min(released, most_on_stream));
    const Guard guard(mutex_);
    auto& notes = notes_[&timeline];
    notes.erase(notes.begin(), notes.upper_bound(over));
    notes[number_of(event)] = std::move(note);
  }

  Note get(Event event) {
    const Guard guard(mutex_);
    const auto& notes = notes_[timeline_of(event)];
    if (const auto found = notes.find(number_of(event)); found != notes.end()) return found->second;
    if (is_wait_for_memory(event)) return {"a request for memory"};
    return {timeline_of(event)->is_manual() ? "a user event" : "an operation"};
  }

 private:
  Mutex mutex_;
  std::unordered_map<const Timeline*, std::map<std::uint64_t, Note>> notes_
      RUNNEL_GUARDED_BY(mutex_);
};

struct Reason {
  std::string_view words;
  Event next = {};  ///< A default one at the root.
};

Reason why_pending(Event event, const Note& note) {
  Timeline& timeline = *timeline_of(event);
  const std::uint64_t number = number_of(event);
  timeline.poll_done(timeline.released());  // A GPU tells of its last command only if asked for it.
  if (timeline.poll_done(number)) return {"has just ended"};
  if (const std::uint64_t first = timeline.completed() + 1; first < number) {
    return {"is queued behind", timeline.at(first)};
  }
  if (const std::optional<Stall> stall = timeline.stall(number)) {
    return is_wait_for_memory(stall->awaited) ? Reason{"waits for memory"}
                                              : Reason{"waits for", stall->awaited};
  }
  for (const Event input : note.inputs) {
    if (!poll_done(input)) return {"waits for", input};
  }
  if (timeline.is_manual()) return {"is still open"};
  if (timeline.status().thread() != nullptr || timeline.source() != nullptr) return {"is running"};
  return {"is about to start"};
}

std::string explain(Event event) {
  std::vector<std::string> lines;
  std::set<std::pair<const Timeline*, std::uint64_t>> seen;
  while (timeline_of(event) != nullptr) {
    const Note note = immortal<Notes>().get(event);
    const bool is_new = seen.emplace(timeline_of(event), number_of(event)).second;
    const Reason reason = is_new ? why_pending(event, note) : Reason{"closes a cycle"};
    lines.push_back(fmt::format("{}, which {}", note.label, reason.words));
    event = reason.next;
  }
  constexpr std::ptrdiff_t kept_at_each_end = 8;
  if (const std::ptrdiff_t cut = std::ssize(lines) - 2 * kept_at_each_end; cut > 1) {
    const auto gap = lines.begin() + kept_at_each_end;
    *gap = fmt::format("{} more, the last of which waits for", cut);
    lines.erase(gap + 1, gap + cut);
  }
  return fmt::format("{}", fmt::join(lines, "\n  "));
}

}  // namespace

bool watchdog_is_on() { return first_patience() != Clock::duration::zero(); }

void introduce(Event event, std::string label, std::span<const Event> inputs) {
  immortal<Notes>().put(event, {std::move(label), {inputs.begin(), inputs.end()}});
}

bool Watchdog::is_due() {
  if (!watchdog_is_on()) return false;
  const Clock::time_point now = Clock::now();
  if (patience_ == Clock::duration::zero()) {
    start_ = now;
    patience_ = first_patience();
  }
  if (now - start_ < patience_) return false;
  patience_ = 2 * (now - start_);
  return true;
}

void Watchdog::print(std::string_view lines) const {
  const std::optional<int> rank = world_rank();
  const std::string report = fmt::format("runnel: thread {}{} has waited {:.1f} s for\n  {}\n",
                                         gettid(), rank ? fmt::format(" of rank {}", *rank) : "",
                                         Seconds(Clock::now() - start_).count(), lines);
  std::fputs(report.c_str(), stderr);
}

void Watchdog::check(Event awaited) {
  if (timeline_of(awaited) != nullptr && is_due()) print(explain(awaited));
}

void Watchdog::check(std::string_view awaited) {
  if (is_due()) print(awaited);
}

}  // namespace runnel::detail
