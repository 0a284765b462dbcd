#include "profile/trace_events.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "queue/body_work.hpp"

namespace runnel::detail {
namespace {

/// Bytes that are not UTF-8 become U+FFFD.
std::string as_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Written from integers, so that nanoseconds survive however long the machine has been up.
std::string as_microseconds(Clock::duration time) {
  const auto nanoseconds = std::chrono::nanoseconds(time).count();
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

std::string name_of_thread(int thread) {
  std::ifstream file(fmt::format("/proc/self/task/{}/comm", thread));
  std::string name;
  return std::getline(file, name) ? name : "a thread that has ended";
}

class TraceWriter {
 public:
  TraceWriter(std::FILE* file, const Profile& profile) : file_(file), profile_(profile) {}

  void write(std::optional<int> rank) {
    put(fmt::format(
        R"({{"displayTimeUnit":"ns","otherData":{{"dropped":{},"why_not_tight":{}}},)"
        "\n"
        R"("traceEvents":[{{"ph":"M","pid":{},"name":"process_name","args":{{"name":"{}"}}}})",
        profile_.dropped, as_json(profile_.why_not_tight), process_,
        rank ? fmt::format("rank {}", *rank) : "Runnel"));
    for (const ProfileEntry& entry : profile_.entries()) {
      if (entry.description.operation) write_operation(entry);
    }
    put("\n]}\n");
  }

 private:
  struct Slice {
    int track;
    Interval interval;
  };

  void put(const std::string& text) { std::fwrite(text.data(), 1, text.size(), file_); }

  void put_event(char phase, int track, const std::string& fields) {
    put(fmt::format(",\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},{}}}", phase, process_, track,
                    fields));
  }

  void name_track(int track, const std::string& name) {
    put_event('M', track,
              fmt::format(R"("name":"thread_name","args":{{"name":{}}})", as_json(name)));
  }

  std::optional<Slice> host_slice(const ProfileEntry& entry) {
    if (!entry.on_host) return std::nullopt;
    if (threads_.insert(entry.thread).second)
      name_track(entry.thread, name_of_thread(entry.thread));
    return Slice{entry.thread, *entry.on_host};
  }

  /// The host's own work is on its thread's track alone.
  std::optional<Slice> device_slice(const ProfileEntry& entry) {
    constexpr int past_thread_ids = 1 << 23;
    const Device device = entry.description.device;
    if (!entry.on_device || is_host(device)) return std::nullopt;
    const int next = past_thread_ids + static_cast<int>(streams_.size());
    const auto [stream, is_new] =
        streams_.try_emplace({timeline_of(entry.event), slot_of(device)}, next);
    if (is_new) {
      name_track(next, fmt::format("{} stream {}", device.id(), streams_on_[slot_of(device)]++));
    }
    return Slice{stream->second, *entry.on_device};
  }

  std::optional<Slice> main_slice(const ProfileEntry& entry) {
    const std::optional<Slice> slice = device_slice(entry);
    return slice ? slice : host_slice(entry);
  }

  void write_operation(const ProfileEntry& entry) {
    const Description& what = entry.description;
    const std::string_view kind = name_of(*what.operation);
    std::string details =
        fmt::format(R"("device":"{}","submitted":{},"tight":{})", what.device.id(),
                    as_microseconds(entry.submitted.time_since_epoch()), entry.tight);
    if (what.bytes > 0) details += fmt::format(R"(,"bytes":{})", what.bytes);
    if (what.array) details += fmt::format(R"(,"array":{})", as_json(*what.array));
    const std::string name = as_json(what.name.empty() ? kind : what.name);
    for (const std::optional<Slice>& slice : {host_slice(entry), device_slice(entry)}) {
      if (!slice) continue;
      put_event('X', slice->track,
                fmt::format(R"("name":{},"cat":"{}","ts":{},"dur":{},"args":{{{}}})", name, kind,
                            as_microseconds(slice->interval.start.time_since_epoch()),
                            as_microseconds(slice->interval.end - slice->interval.start), details));
    }
    for (const ProfileEntry* cause : profile_.causes_of(entry)) write_arrow(*cause, entry);
  }

  void write_arrow(const ProfileEntry& cause, const ProfileEntry& effect) {
    const std::optional<Slice> from = main_slice(cause);
    const std::optional<Slice> to = main_slice(effect);
    if (!from || !to) return;
    ++arrows_;
    // Each end belongs to whichever slice encloses it, so it keeps clear of the neighbours.
    for (const auto& [phase, slice] : {std::pair('s', *from), std::pair('f', *to)}) {
      const Interval& interval = slice.interval;
      const Clock::time_point middle = interval.start + (interval.end - interval.start) / 2;
      put_event(phase, slice.track,
                fmt::format(R"("name":"dependency","cat":"dependency","id":{},"bp":"e","ts":{})",
                            arrows_, as_microseconds(middle.time_since_epoch())));
    }
  }

  std::FILE* const file_;
  const Profile& profile_;
  const int process_ = getpid();
  std::set<int> threads_;
  std::map<std::pair<const Timeline*, int>, int> streams_;  // Tracks, by lane and device.
  std::array<int, device_slots> streams_on_{};
  std::uint64_t arrows_ = 0;
};

}  // namespace

void write_trace_events(std::FILE* file, const Profile& profile, std::optional<int> rank) {
  TraceWriter(file, profile).write(rank);
}

}  // namespace runnel::detail
