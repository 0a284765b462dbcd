#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

#include "runnel/array.hpp"
#include "runnel/detail/late_domain.hpp"
#include "runnel/detail/payloads.hpp"
#include "runnel/detail/start_value.hpp"
#include "runnel/detail/task_payload.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"
#include "runnel/future.hpp"
#include "runnel/geometry.hpp"
#include "runnel/operation.hpp"
#include "runnel/options.hpp"
#include "runnel/reducers.hpp"
#include "runnel/task.hpp"

namespace runnel {

template <int N>
class IndexSpace;
struct Teams;

namespace detail {

class QueueState;

/// A body to submit, without its type.
struct ErasedBody {
  Operation operation;
  const BodyType& type;
  const void* parts;
  Index count;
  const RawArray* result = nullptr;
  std::shared_ptr<const LateDomain> late = nullptr;
  const Teams* teams = nullptr;
};

/// The points of a loop.
template <class Domain>
struct Iteration {
  Domain domain;
  Index count;
  std::shared_ptr<const LateDomain> late = nullptr;
  const Teams* teams = nullptr;
};

inline Iteration<CountDomain> iterate(Index count) { return {{}, count}; }
/// Throws unless the array has one element. `role` says what the call takes it as.
RUNNEL_API void check_one_element(const RawArray& array, const char* role);

template <std::integral Integer>
Iteration<DeviceCountDomain<Integer>> iterate(const Array<Integer>& count) {
  check_one_element(raw(count), "a loop's count");
  return {{{}, count.read()}, 1};
}
template <std::integral Integer>
Iteration<DeviceCountDomain<Integer>> iterate(const Future<Integer>& count) {
  return iterate(count.array());
}
template <int N>
Iteration<BoxDomain<N>> iterate(const Box<N>& box) {
  const BoxDomain<N> domain(box);
  return {domain, domain.volume};
}
template <int N>
Iteration<SetDomain<N>> iterate(const IndexSpace<N>& space) {
  return {{}, 0, late_domain(space)};
}

/// The same, for a loop that needs no order.
template <class Points>
auto iterate_unordered(const Points& points) {
  return iterate(points);
}
template <int N>
Iteration<TiledBox<N>> iterate_unordered(const Box<N>& box) requires(N > 1) {
  const TiledBox<N> domain(box);
  return {domain, domain.slots};
}

constexpr std::size_t largest_fill_value = 1024;

}  // namespace detail

/// Where work is submitted. Copies of a Queue are the same queue, and any thread may submit.
/// Submitting does not wait for the work it depends on, and dropping the last copy neither waits
/// for nor cancels its work. Work that depends on failed work fails too.
///
/// A body is copied when it is submitted, and is called as const. For a GPU, nvcc or HIP must
/// compile the call and the body must be RUNNEL_FN or __device__; otherwise the call throws
/// `unsupported`. Leave each template's `Compiler` at its default.
class RUNNEL_API Queue {
 public:
  explicit Queue(Device device = default_device(), QueueOptions options = {});
  /// An in-order queue on the caller's stream, which must outlive the queue's work. A submission
  /// returns once it is on that stream, and throws `invalid_state` if it is behind an open user
  /// event.
  static Queue borrow(NativeStream stream, Device device, std::string_view name = {});

  Queue(const Queue&) = default;
  Queue& operator=(const Queue&) = default;
  ~Queue() = default;

  [[nodiscard]] Device device() const;
  [[nodiscard]] std::string_view name() const;

  /// Calls body(point) for each point, in any order and side by side. The body may take the point's
  /// coordinates instead, as in body(i, j).
  template <class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event parallel_for(Index count, const Body& body,
                                  const LaunchOptions& options = {}) const {
    return loop<Compiler>(detail::iterate(count), body, options);
  }
  template <int N, class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event parallel_for(Box<N> box, const Body& body,
                                  const LaunchOptions& options = {}) const {
    return loop<Compiler>(detail::iterate_unordered(box), body, options);
  }
  template <int N, class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event parallel_for(const IndexSpace<N>& space, const Body& body,
                                  const LaunchOptions& options = {}) const {
    return loop<Compiler>(detail::iterate(space), body, options);
  }
  /// These two take the count from the device, when the loop runs, and a negative one as zero. The
  /// array must have one element, which the body may not write.
  template <class Body, class Compiler = detail::Compiler, std::integral Integer>
  RUNNEL_LOCAL Event parallel_for(const Array<Integer>& count, const Body& body,
                                  const LaunchOptions& options = {}) const {
    return loop<Compiler>(detail::iterate(count), body, options);
  }
  template <class Body, class Compiler = detail::Compiler, std::integral Integer>
  RUNNEL_LOCAL Event parallel_for(const Future<Integer>& count, const Body& body,
                                  const LaunchOptions& options = {}) const {
    return loop<Compiler>(detail::iterate(count), body, options);
  }
  /// Calls body(team) on every thread of each team. It needs <runnel/teams.hpp>.
  template <class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event parallel_for(const Teams& teams, const Body& body,
                                  const LaunchOptions& options = {}) const;

  /// Calls body() once, on the device.
  template <class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event single(const Body& body, const LaunchOptions& options = {}) const {
    static_assert(detail::BodyFor<Body>, "single: the body must be const and take no arguments");
    using Erased = detail::Erased<detail::SinglePayload<Body>, Compiler>;
    return submit({Operation::single, Erased::type(), &body, 1}, options);
  }

  /// Folds body(point) over whatever parallel_for takes, in ascending order but with any
  /// bracketing, so `combine` must be associative. The result is bit for bit repeatable on one
  /// device. A body whose result would narrow to T does not compile. `start` counts once, before
  /// all the values. With an operation of the user's, one that is plainly not its identity throws
  /// `invalid_argument`. Over Teams, it folds what the body returns on each team's thread of rank
  /// 0. If the reduction is skipped, the future holds `start`.
  template <class Points, class T, class Combine, class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Future<T> reduce(const Points& points, T start, Combine combine, const Body& body,
                                const LaunchOptions& options = {}) const {
    Array<T> value(1, options.name);
    if (options.only_if.flag() != nullptr) fill(value, start, {options.name});
    const Event event = fold<Compiler>(value, points, start, combine, body, options);
    return detail::make_future(std::move(value), event);
  }
  /// The same, into an array or slice of one element.
  template <class T, class Points, class Combine, class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event reduce_into(const Array<T>& result, const Points& points,
                                 std::type_identity_t<T> start, Combine combine, const Body& body,
                                 const LaunchOptions& options = {}) const {
    return fold<Compiler>(result, points, start, combine, body, options);
  }

  /// The arrays must have the same extents, and must not overlap.
  template <class T, int N>
  Event copy(const Array<T, N>& to, const Array<T, N>& from,
             const LaunchOptions& options = {}) const {
    for (int axis = 0; axis < N; ++axis) require_same_extent(to.extent(axis), from.extent(axis));
    return copy_arrays(detail::raw(to), detail::raw(from), options);
  }
  template <class T, int N>
  Event fill(const Array<T, N>& array, const std::type_identity_t<T>& value,
             const LaunchOptions& options = {}) const {
    static_assert(sizeof(T) <= detail::largest_fill_value, "fill: an element may take up to 1 KiB");
    return fill_array(detail::raw(array), &value, options);
  }

  /// Calls body(Task&) on a CPU thread, to enqueue device work of its own: kernels, cuBLAS,
  /// anything. Its views hold device pointers. On a GPU it may run before its predecessors finish,
  /// since the device keeps the order; elsewhere it runs after them, and may use its views
  /// directly. An exception fails the task, and so does a CUDA or HIP error that a body compiled
  /// for GPUs leaves behind.
  template <class Body, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event task(const Body& body, const TaskOptions& options = {}) const {
    using Stored = std::decay_t<Body>;
    static_assert(!detail::is_device_only<Stored> && detail::BodyFor<Stored, Task&>,
                  "task: the body must be const, run on the host and take a runnel::Task&");
    using Erased = detail::Erased<detail::TaskPayload<Stored, Compiler>, void>;
    const Stored& stored = body;
    return submit_task({Operation::task, Erased::type(), &stored, 1}, options);
  }

  /// Calls body() on a CPU worker once its predecessors have finished. Its views hold host
  /// pointers. It may block, and may submit.
  template <class Body>
  RUNNEL_LOCAL Event host_task(const Body& body, const LaunchOptions& options = {}) const {
    using Stored = std::decay_t<Body>;
    static_assert(detail::BodyFor<Stored>,
                  "host_task: the body must be const and take no arguments");
    using Erased = detail::Erased<detail::HostTaskPayload<Stored>, void>;
    const Stored& stored = body;
    return submit({Operation::host_task, Erased::type(), &stored, 1}, options);
  }

  /// Plain memory from the device's pool, usable in this queue's order and tracked by nothing else.
  /// Zero bytes give null.
  [[nodiscard]] void* allocate(std::size_t bytes) const;
  /// Page-locked host memory, which this device copies without holding a thread up. The host may
  /// use it at once.
  [[nodiscard]] void* allocate_pinned(std::size_t bytes) const;
  /// Frees either kind after this queue's work so far. Null is ignored.
  void free(void* memory) const;
  /// Copies untracked memory, of this device or of the host.
  Event copy(void* to, const void* from, std::size_t bytes,
             const LaunchOptions& options = {}) const;

  /// The end of all work so far; on a borrowed stream, of the caller's too.
  [[nodiscard]] Event mark() const;
  /// Later work starts after these events. The host goes on.
  void depend_on(const Events& events) const;
  /// Waits for all work so far, and throws a failure that it has not thrown before. An in-order
  /// queue skips all work behind a failure until then, and is then usable again.
  void wait() const;

 private:
  friend struct detail::Embedding;
  friend struct detail::Internal;
  explicit Queue(std::shared_ptr<detail::QueueState> state);

  template <class Compiler, class Domain, class Body>
  RUNNEL_LOCAL Event loop(detail::Iteration<Domain> points, const Body& body,
                          const LaunchOptions& options) const {
    if constexpr (!detail::OfTeams<Domain>) {
      static_assert(detail::BodyAt<Body, detail::PointOf<Domain>>,
                    "parallel_for: the body must be const and take a Point<N>, or N of Index");
    }
    using Payload = detail::LoopPayload<Domain, Body>;
    const typename Payload::Parts parts{points.domain, body};
    return submit({Operation::parallel_for, detail::Erased<Payload, Compiler>::type(), &parts,
                   points.count, nullptr, std::move(points.late), points.teams},
                  options);
  }

  template <class Compiler, class T, class Points, class Combine, class Body>
  RUNNEL_LOCAL Event fold(const Array<T>& result, const Points& over, const T& start,
                          const Combine& combine, const Body& body,
                          const LaunchOptions& options) const {
    auto points = detail::iterate(over);
    using Domain = decltype(points.domain);
    static_assert(detail::BodyAt<Body, detail::PointOf<Domain>>,
                  "reduce: the body must be const and take a Point<N>, or N of Index");
    static_assert(detail::BodyFor<Combine, const T&, const T&>,
                  "reduce: the combining operation must be const and take two values");
    detail::check_start_value(start, combine);
    using Payload = detail::ReducePayload<Domain, T, Combine, Body>;
    const typename Payload::Parts parts{points.domain, start, combine, body};
    return submit({Operation::reduce, detail::Erased<Payload, Compiler>::type(), &parts,
                   points.count, &detail::raw(result), std::move(points.late)},
                  options);
  }
  template <class Compiler, class T, class Combine, class Body>
  RUNNEL_LOCAL Event fold(const Array<T>& result, const Teams& teams, const T& start,
                          const Combine& combine, const Body& body,
                          const LaunchOptions& options) const;

  Event submit(const detail::ErasedBody& erased, const LaunchOptions& options) const;
  Event submit_task(const detail::ErasedBody& erased, const TaskOptions& options) const;
  template <class Body>
  Event for_each_chunk(Operation operation, const Body& body, const LaunchOptions& options) const;
  static void require_same_extent(Index to, Index from);
  Event copy_arrays(const detail::RawArray& to, const detail::RawArray& from,
                    const LaunchOptions& options) const;
  Event fill_array(const detail::RawArray& array, const void* value,
                   const LaunchOptions& options) const;

  std::shared_ptr<detail::QueueState> state_;
};

}  // namespace runnel
