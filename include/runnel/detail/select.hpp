// Keeps some of a source's values, in their order, and counts them.
#pragma once

#include <algorithm>
#include <numeric>

#include "runnel/detail/algorithm.hpp"
#include "runnel/detail/cub.hpp"
#include "runnel/detail/sources.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// Throws unless `to` has room for all `count` candidates, and shares no element with `from`.
RUNNEL_API void check_selection(Operation operation, const RawArray& to, Index count,
                                const RawArray* from);
RUNNEL_API void check_index_range(Index count, Index largest);

/// Stands for the test that keeps the first of each run of equal values.
struct FirstOfRun {};

template <class Integer>
struct OwnIndex {
  RUNNEL_FN Integer operator()(Index i) const { return static_cast<Integer>(i); }
};

#ifdef RUNNEL_GPU_COMPILER
template <class T, class Test>
struct Predicate {
  __device__ bool operator()(const T& value) const { return test(value); }
  Test test;
};
#endif

template <class T, class Source, class Test, class Compiler>
struct Select {
  static constexpr bool is_unique = std::is_same_v<Test, FirstOfRun>;
  static_assert(is_unique || BodyFor<Test, const T&>,
                "select: the test must be const and take one index or value");
  static constexpr Operation operation = is_unique ? Operation::unique : Operation::select;
  static constexpr bool has_host_code = !is_device_only<Test>;
  static constexpr bool is_marked = check_lambdas<Test>();

  [[nodiscard]] Index size() const { return candidates; }
  [[nodiscard]] Index slices() const { return std::clamp<Index>(size() / 8192, 1, 256); }
  [[nodiscard]] std::size_t host_scratch() const { return (slices() + 1) * sizeof(Index) + size(); }

  [[nodiscard]] bool keeps(Index i) const {
    if constexpr (is_unique) {
      return i == 0 || !(from(i - 1) == from(i));
    } else {
      return test(from(i));
    }
  }

  /// The answers are stored, so that the test is called once for each value.
  void run_on_host(std::byte* scratch) const {
    auto* const starts = reinterpret_cast<Index*>(scratch);
    auto* const is_kept = reinterpret_cast<bool*>(starts + slices() + 1);
    const auto start_of = [this](Index slice) { return slice_start(size(), slices(), slice); };
    starts[0] = 0;
    for_each_slice(slices(), [&](Index slice) {
      Index kept = 0;
      for (Index i = start_of(slice), past = start_of(slice + 1); i < past; ++i) {
        is_kept[i] = keeps(i);
        kept += is_kept[i] ? 1 : 0;
      }
      starts[slice + 1] = kept;
    });
    std::partial_sum(starts, starts + slices() + 1, starts);
    for_each_slice(slices(), [&](Index slice) {
      Index next = starts[slice];
      for (Index i = start_of(slice), past = start_of(slice + 1); i < past; ++i) {
        if (is_kept[i]) to[next++] = from(i);
      }
    });
    count[0] = starts[slices()];
  }

#ifdef RUNNEL_GPU_COMPILER
  GpuError run_on_gpu(std::byte* scratch, std::size_t& bytes, NativeStream stream) const {
    if (size() > most_cub_items) refuse_size(operation, size(), most_cub_items);
    const auto in = iterator_for<T>(from, scratch != nullptr);
    T* out = scratch != nullptr ? to.data() : nullptr;
    Index* kept = scratch != nullptr ? count.data() : nullptr;
    if constexpr (is_unique) {
      return cub::DeviceSelect::Unique(scratch, bytes, in, out, kept, size(), stream);
    } else {
      return cub::DeviceSelect::If(scratch, bytes, in, out, kept, size(), Predicate<T, Test>{test},
                                   stream);
    }
  }
#endif

  View<T> to;
  View<Index> count;
  Index candidates;
  Source from;
  Test test;
};

template <class Compiler, class T, class Source, class Test>
Future<Index> submit_select(const Queue& queue, const Array<T>& to, Index candidates,
                            const Source& from, const Test& test, const LaunchOptions& options) {
  Array<Index> count(1, options.name);
  // With no candidates nothing runs, and the count keeps its zero.
  const Select<T, Source, Test, Compiler> algorithm{
      to.flat().slice(0, candidates).write(), candidates > 0 ? count.overwrite() : count.write(),
      candidates, from, test};
  const Event event = submit_algorithm(queue, algorithm, options);
  return make_future(std::move(count), event);
}

}  // namespace runnel::detail

#pragma GCC visibility pop
