// What the algorithms need of the library.
#include "core/errors.hpp"
#include "queue/conditions.hpp"
#include "queue/submit.hpp"
#include "runnel/detail/algorithm.hpp"
#include "runnel/detail/select.hpp"
#include "runnel/detail/team_algorithms.hpp"
#include "schedule/side_streams.hpp"

namespace runnel::detail {
namespace {

void check_apart(std::string_view call, const RawArray& a, const RawArray& b, bool may_coincide) {
  if (a.size() == 0 || b.size() == 0) return;
  const Use first = use_of(a, Access::read);
  const Use second = use_of(b, Access::read);
  if (first.overlaps(second) && !(may_coincide && first.begin == second.begin)) {
    throw_error(ErrorCode::invalid_argument,
                "{}: elements [{}, {}) and [{}, {}) of {} overlap; give disjoint slices", call,
                first.begin, first.end, second.begin, second.end, describe_array(a.name()));
  }
}

void check_pair(std::string_view call, const RawArray& a, const RawArray& b, bool may_coincide) {
  if (a.size() != b.size()) {
    throw_error(ErrorCode::invalid_argument, "{}: {} has {} elements, but {} has {}", call,
                describe_array(a.name()), a.size(), describe_array(b.name()), b.size());
  }
  check_apart(call, a, b, may_coincide);
}

void check_count(std::string_view call, Index count) {
  if (count >= 0) return;
  throw_error(ErrorCode::invalid_argument, "{}: the count is {}, which is negative", call, count);
}

}  // namespace

void check_scan(const RawArray& to, const RawArray& from) { check_pair("scan", to, from, true); }

void check_sort(const RawArray& keys, const RawArray& values) {
  check_pair("sort_by_key", keys, values, false);
}

void check_selection(Operation operation, const RawArray& to, Index count, const RawArray* from) {
  const std::string_view call = name_of(operation);
  check_count(call, count);
  if (to.size() < count) {
    throw_error(ErrorCode::invalid_argument,
                "{}: {} has {} elements, but needs room for all {} that could be kept", call,
                describe_array(to.name()), to.size(), count);
  }
  if (from != nullptr) check_apart(call, to.slice(0, count, to.size()), *from, false);
}

void check_index_range(Index count, Index largest) {
  if (count - 1 <= largest) return;
  throw_error(ErrorCode::invalid_argument,
              "select: the indices go up to {}, but the array's type only to {}; use a wider one",
              count - 1, largest);
}

Teams histogram_teams(Device device, Index count, Index bins, Index largest_total) {
  check_count("histogram", count);
  if (count > largest_total) {
    throw_error(ErrorCode::invalid_argument,
                "histogram: there are {} values, but a bin counts only to {}; use a wider type",
                count, largest_total);
  }
  // A GPU wants several teams on each multiprocessor, whose bins must fit side by side.
  const bool on_cpu = backend_of(device).runs_on_cpu();
  const Index most_teams = on_cpu ? 4 * host_concurrency() : 1024;
  const Index most_own_bins = on_cpu ? Index{1} << 15 : Index{1} << 13;
  // A team clears and adds up all its own bins, so it should have several values for each.
  const bool has_own_bins = bins < most_own_bins && 4 * bins <= count;
  const Index least_share = std::max<Index>(has_own_bins ? 4 * bins : 0, 2048);
  constexpr Index largest_share = INT32_MAX;  // Its own bins have 32 bits.
  const Index teams =
      std::max(std::min(count / least_share, most_teams), count / largest_share + 1);
  return {.count = teams, .shared_bytes = has_own_bins ? (bins + 1) * sizeof(std::uint32_t) : 0};
}

Teams segment_teams(const RawArray& results, const RawArray& offsets) {
  if (offsets.size() != results.size() + 1) {
    throw_error(ErrorCode::invalid_argument,
                "reduce_segments: there are {} offsets, but {} results need {}", offsets.size(),
                results.size(), results.size() + 1);
  }
  check_apart("reduce_segments", results, offsets, false);
  // The lengths are on the device. Many segments fill a GPU with a warp or two each.
  return {.count = results.size(), .size = results.size() >= 4096 ? 64 : 0};
}

void refuse_size(Operation operation, Index size, Index most) {
  throw_error(ErrorCode::unsupported,
              "{}: there are {} elements, and this GPU's library takes {} at most; work in slices",
              name_of(operation), size, most);
}

void check_algorithm(Operation operation, Device device, bool has_host_code, bool has_gpu_code) {
  check_may_submit(operation);
  check_code(operation, device, backend_of(device), has_host_code, has_gpu_code);
}

void call_with_device_current(Device device, void (*call)(void*), void* context) {
  SideStreamLease(device)->run([=] { call(context); });
}

Event submit_stream_task(const Queue& queue, const ErasedBody& erased,
                         const LaunchOptions& options) {
  refuse_condition(name_of(erased.operation), options);
  return Internal::submit_task(queue, erased,
                               TaskOptions{options.name, options.after, Completion::stream});
}

}  // namespace runnel::detail
