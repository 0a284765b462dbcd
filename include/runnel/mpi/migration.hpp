// Moves the elements of arrays to other ranks, and back.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <tuple>

#include "runnel/detail/exchange_types.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/mpi/communicator.hpp"
#include "runnel/partition.hpp"
#include "runnel/queue.hpp"
#include "runnel/relation.hpp"

namespace runnel::detail {
struct MigrationState;
}

namespace runnel::mpi {

struct MigratedRows;

/// A plan that moves any arrays whose first axis has its elements. Making one is collective, waits
/// for its inputs, and throws on all ranks if it fails on any. Copies are the same plan, and
/// dropping it is safe while its moves are pending.
///
/// A move is an exchange, as HaloPlan::update() is: it is ordered on the plan's queue, all ranks
/// make the same ones in the same order, and only ranks that have elements for each other talk.
class RUNNEL_API Migration {
 public:
  /// Element i goes to the rank destinations[i]. Elements arrive by the rank that they came from,
  /// and then in their old order. Throws `invalid_argument` if a destination is not a rank.
  template <std::integral Integer>
  Migration(const Communicator& ranks, const Queue& queue, const Array<Integer>& destinations)
      : Migration(ranks, queue, detail::FieldAccess::raw(pointers(Field(destinations.flat()))),
                  destinations.size()) {}
  /// This rank has an element for each of from.points(), and gets one for each of to.points().
  /// Several ranks may want a point. Throws `invalid_argument` if two pieces of `from` overlap, if
  /// two of this rank's in `to` do, or if no rank has a point of `to`.
  Migration(const Communicator& ranks, const Queue& queue, const Partition<>& from,
            const Partition<>& to);

  /// This rank's number of elements.
  [[nodiscard]] Index size_before() const;
  [[nodiscard]] Index size_after() const;

  /// Gives a new array of what arrives, without waiting for it. Throws `invalid_argument` unless
  /// the first axis has size_before() elements.
  template <class T, int N>
  [[nodiscard]] RUNNEL_LOCAL Array<T, N> operator()(const Array<T, N>& array,
                                                    const LaunchOptions& options = {}) const {
    return std::get<0>(carry(detail::ExchangeKind::migration, options, array));
  }
  /// The same for several arrays, which share their messages.
  template <class... T, int... N>
  [[nodiscard]] RUNNEL_LOCAL std::tuple<Array<T, N>...> operator()(
      const Array<T, N>&... arrays) const requires(sizeof...(T) > 1) {
    return carry(detail::ExchangeKind::migration, {}, arrays...);
  }
  /// Returns each element to where it came from. Throws `invalid_state` unless each went to exactly
  /// one place.
  template <class T, int N>
  [[nodiscard]] RUNNEL_LOCAL Array<T, N> back(const Array<T, N>& array,
                                              const LaunchOptions& options = {}) const {
    return std::get<0>(carry(detail::ExchangeKind::return_trip, options, array));
  }

  /// For elements that are rows of varying length: row i has the entries from offsets[i] up to
  /// offsets[i + 1]. It is collective, and waits. Throws `invalid_argument` unless there is one
  /// offset more than size_before(), and they ascend from 0.
  template <std::integral Offset>
  [[nodiscard]] MigratedRows rows(const Array<Offset>& offsets) const;

 private:
  friend struct detail::MigrationState;

  struct Cargo {
    detail::RawRows from;
    Index elements;
    detail::RawArray to;
  };

  explicit Migration(std::shared_ptr<detail::MigrationState> state) : state_(std::move(state)) {}
  Migration(const Communicator& ranks, const Queue& queue, const detail::RawRelation& destinations,
            Index count);

  template <class T, int N>
  static Array<T, N> shaped_like(const Array<T, N>& array, Index elements) {
    Box<N> bounds = array.bounds();
    if constexpr (N == 1) {
      bounds = {0, elements};
    } else {
      bounds.begin[0] = 0;
      bounds.end[0] = elements;
    }
    return Array<T, N>(bounds, detail::raw(array).name());
  }

  template <class... T, int... N>
  RUNNEL_LOCAL std::tuple<Array<T, N>...> carry(detail::ExchangeKind kind,
                                                const LaunchOptions& options,
                                                const Array<T, N>&... arrays) const {
    const Index elements = kind == detail::ExchangeKind::migration ? size_after() : size_before();
    const auto send = [&](const Array<T, N>&... arrived) {
      const Cargo all[] = {{detail::rows_of(arrays, 1), arrays.extent(0), detail::raw(arrived)}...};
      submit(kind, all, options);
      return std::tuple(arrived...);
    };
    return send(shaped_like(arrays, elements)...);
  }

  void submit(detail::ExchangeKind kind, std::span<const Cargo> cargo,
              const LaunchOptions& options) const;
  [[nodiscard]] MigratedRows plan_rows(const detail::RawArray& offsets,
                                       detail::IntegerType type) const;

  std::shared_ptr<detail::MigrationState> state_;
};

struct MigratedRows {
  Array<Index> offsets;  ///< Of the rows that have arrived.
  Migration entries;     ///< Moves arrays of the rows' entries.
};

template <std::integral Offset>
MigratedRows Migration::rows(const Array<Offset>& offsets) const {
  return plan_rows(detail::raw(offsets), detail::integer_type<Offset>());
}

}  // namespace runnel::mpi
