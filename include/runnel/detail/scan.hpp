#pragma once

#include <algorithm>
#include <new>

#include "runnel/detail/algorithm.hpp"
#include "runnel/detail/cub.hpp"
#include "runnel/detail/sources.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// Inclusive if Start is Nothing.
template <class T, class Source, class Start, class Combine, class Compiler>
struct Scan {
  static_assert(BodyFor<Combine, const T&, const T&>,
                "scan: the combining operation must be const and take two values");
  static_assert(BodyFor<Source, Index>, "scan: give an array, or a const body that takes an Index");
  static constexpr Operation operation = Operation::scan;
  static constexpr bool has_host_code = !is_device_only<Combine> && !is_device_only<Source>;
  static constexpr bool is_marked = check_lambdas<Combine, Source>();
  static constexpr bool is_inclusive = std::is_same_v<Start, Nothing>;

  [[nodiscard]] Index size() const { return to.size(); }
  [[nodiscard]] T value(Index i) const { return widen_to<T>(from(i)); }
  /// They depend on the size alone, so the result does not depend on the number of workers.
  [[nodiscard]] Index slices() const { return std::clamp<Index>(size() / 8192, 1, 256); }
  [[nodiscard]] std::size_t host_scratch() const { return slices() * sizeof(T); }

  void run_on_host(std::byte* scratch) const {
    T* const totals = reinterpret_cast<T*>(scratch);
    const auto start_of = [this](Index slice) { return slice_start(size(), slices(), slice); };
    for_each_slice(slices() - 1, [&](Index slice) {
      T total = value(start_of(slice));
      for (Index i = start_of(slice) + 1, past = start_of(slice + 1); i < past; ++i) {
        total = combine(total, value(i));
      }
      new (totals + slice) T(total);
    });
    for (Index slice = 1; slice < slices() - 1; ++slice) {
      totals[slice] = combine(totals[slice - 1], totals[slice]);
    }
    for_each_slice(slices(), [&](Index slice) {
      scan_slice(start_of(slice), start_of(slice + 1), slice > 0 ? totals + slice - 1 : nullptr);
    });
  }

  /// `before` is the fold of all earlier elements, if there are any.
  void scan_slice(Index first, Index past, const T* before) const {
    if constexpr (is_inclusive) {
      T total = before != nullptr ? T(combine(*before, value(first))) : value(first);
      to[first] = total;
      for (Index i = first + 1; i < past; ++i) to[i] = total = combine(total, value(i));
    } else {
      T total = before != nullptr ? T(combine(start, *before)) : start;
      for (Index i = first; i < past; ++i) to[i] = std::exchange(total, combine(total, value(i)));
    }
  }

#ifdef RUNNEL_GPU_COMPILER
  GpuError run_on_gpu(std::byte* scratch, std::size_t& bytes, NativeStream stream) const {
    if (size() > most_cub_items) refuse_size(operation, size(), most_cub_items);
    const auto in = iterator_for<T>(from, scratch != nullptr);
    T* out = scratch != nullptr ? to.data() : nullptr;
    const Binary<T, T, Combine> fold{combine};
    if constexpr (is_inclusive) {
      return cub::DeviceScan::InclusiveScan(scratch, bytes, in, out, fold, size(), stream);
    } else {
      return cub::DeviceScan::ExclusiveScan(scratch, bytes, in, out, fold, start, size(), stream);
    }
  }
#endif

  View<T> to;
  Source from;
  Start start;
  Combine combine;
};

template <class Compiler, class T, class From, class Start, class Combine>
Event submit_scan(const Queue& queue, const Array<T>& to, const From& from, const Start& start,
                  const Combine& combine, const LaunchOptions& options) {
  if constexpr (requires { raw(from); }) check_scan(raw(to), raw(from));
  using Source = std::remove_cvref_t<decltype(source_of(from))>;
  using Algorithm = Scan<T, Source, Start, Combine, Compiler>;
  return submit_algorithm(queue, Algorithm{to.flat().overwrite(), source_of(from), start, combine},
                          options);
}

}  // namespace runnel::detail

#pragma GCC visibility pop
