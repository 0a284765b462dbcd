// Local numberings for the pieces of a partition, and the exchange of their ghosts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/detail/exchange_types.hpp"
#include "runnel/detail/halo_fold.hpp"
#include "runnel/event.hpp"
#include "runnel/index_space.hpp"
#include "runnel/partition.hpp"
#include "runnel/queue.hpp"
#include "runnel/relation.hpp"

namespace runnel {

/// A point's number within one piece: the owned points ascending, then the ghosts by owner and,
/// for each owner, ascending.
using LocalIndex = std::int32_t;

/// What one piece sends to its neighbours, or receives from them. The part for `neighbors[j]` is
/// `indices[offsets[j]]` up to `indices[offsets[j + 1]]`, in the same order on both sides.
struct HaloList {
  std::vector<Index> neighbors;  ///< Piece numbers, ascending.
  std::vector<Index> offsets;
  Array<LocalIndex> indices;
};

/// One piece of a HaloPlan. Its arrays are for reading only. A piece's rows are its source points,
/// numbered from 0 in ascending order; unless the plan was given sources, those are the owned ones.
struct HaloPiece {
  Index id;     ///< Its place in the partition, after those of lower ranks.
  Queue queue;  ///< Where its part of an exchange runs.

  IndexSpace<> owned;
  IndexSpace<> ghosts;    ///< The points of other pieces that it reaches, in all layers.
  IndexSpace<> shared;    ///< Its points that are another piece's ghosts.
  IndexSpace<> interior;  ///< Its source points that reach none of its ghosts.
  IndexSpace<> boundary;  ///< Its other source points.

  Index owned_count;
  Index local_count;    ///< Owned points and ghosts.
  Array<Index> points;  ///< The point that each local index stands for.

  /// The relation in local terms: row r reaches `indices[offsets[r]]` up to
  /// `indices[offsets[r + 1]]`, in the relation's own order. A point that no piece owns is -1,
  /// except that a range leaves such points out.
  Array<Index> offsets;
  Array<LocalIndex> indices;
  Array<LocalIndex> interior_rows, boundary_rows;  ///< Ascending.

  HaloList sends, receives;
};

/// All of a plan's pieces on one device, numbered as if they were one, so that one array holds a
/// quantity for them all and one loop covers them. The owned points of one piece after another come
/// first, and then the ghosts likewise. Each piece keeps its own ghosts, even of points in the same
/// group. Its arrays are for reading only.
struct HaloGroup {
  Queue queue;                ///< That of its first piece. Its part of an exchange runs there.
  std::vector<Index> pieces;  ///< Places in HaloPlan::pieces(), ascending.
  /// Where the owned points, the ghosts and the rows of each of `pieces` begin, and then where the
  /// last one's end.
  std::vector<Index> first_owned, first_ghost, first_row;

  /// These are as in a HaloPiece, in the group's numbering.
  Index owned_count = 0, local_count = 0, row_count = 0;
  Array<Index> points, offsets;
  Array<LocalIndex> indices, interior_rows, boundary_rows;
};

struct HaloOptions {
  std::string_view name = {};  ///< Need not outlive the call.
  /// One queue for all pieces or one for each, on any devices; by default a new one on the default
  /// device. The plan is built on the first.
  std::vector<Queue> queues = {};
  /// The room that the plan keeps for each ghost, and so the most that one array may hold for a
  /// point. Arrays that fit in it together travel together.
  std::size_t bytes_per_point = 64;
  /// For the partitioning operations that find the plan's sets. Its arrays come from the pool.
  std::vector<Scratch> scratch = {};
  /// The ghosts are the points that a piece reaches in up to so many steps of the relation, from 1
  /// to 100. A plan with sources of its own has one layer.
  int layers = 1;
};

namespace detail {

class HaloState;

enum class HaloSum : std::uint8_t { none, float32, float64, integer32, integer64 };

/// The array of one piece or group, without its type.
struct HaloOperand {
  const RawArray* array;
  Index points;
  std::size_t bytes_per_point, alignment;
  HaloSum sum;
  PortableType type;
};

template <class T>
constexpr HaloSum halo_sum() {
  if constexpr (requires { typename T::Component; }) {
    using Part = typename T::Component;
    if (alignof(T) >= alignof(Part) && sizeof(T) % sizeof(Part) == 0) return halo_sum<Part>();
  }
  if (std::is_same_v<T, float>) return HaloSum::float32;
  if (std::is_same_v<T, double>) return HaloSum::float64;
  if (std::is_integral_v<T> && sizeof(T) == 4) return HaloSum::integer32;
  if (std::is_integral_v<T> && sizeof(T) == 8) return HaloSum::integer64;
  return HaloSum::none;
}

}  // namespace detail

/// One quantity to exchange: an array for each of HaloPlan::groups(), or for each of its pieces(),
/// whose first axis has that one's `local_count`. All quantities of a call take the same form. Like
/// a span, it refers to the arrays and must not outlive them.
class HaloArrays {
 public:
  /// For a plan of which this process holds one group.
  template <class T, int N>
  RUNNEL_LOCAL HaloArrays(const Array<T, N>& array) : HaloArrays(&array, 1) {}
  /// From a vector, a span or any other contiguous range of Arrays.
  template <class Range, class = decltype(detail::raw(*std::data(std::declval<const Range&>())))>
  RUNNEL_LOCAL HaloArrays(const Range& arrays) : HaloArrays(std::data(arrays), std::size(arrays)) {}

 private:
  friend class detail::HaloState;

  template <class T, int N>
  RUNNEL_LOCAL explicit HaloArrays(const Array<T, N>* arrays, std::size_t count)
      : arrays_(arrays), count_(count), describe_(&describe<T, N>) {}

  template <class T, int N>
  RUNNEL_LOCAL static detail::HaloOperand describe(const void* arrays, std::size_t piece) {
    const auto& array = static_cast<const Array<T, N>*>(arrays)[piece];
    std::size_t bytes = sizeof(T);
    for (int axis = 1; axis < N; ++axis) bytes *= static_cast<std::size_t>(array.extent(axis));
    constexpr detail::HaloSum sum = detail::halo_sum<T>();
    return {&detail::raw(array),       array.extent(0), bytes, alignof(T), sum,
            detail::portable_type<T>()};
  }

  const void* arrays_;
  std::size_t count_;
  detail::HaloOperand (*describe_)(const void* arrays, std::size_t piece);
};

/// The ghosts of each piece of a partition, a local numbering, and a reusable way to exchange
/// values. Copies are the same plan, and any thread may use it. Dropping it is safe while its
/// exchanges are pending.
class RUNNEL_API HaloPlan {
 public:
  /// A plan of no pieces.
  HaloPlan() = default;
  /// Piece k owns `owned[k]` and reads what the relation gives for those points. Waits until the
  /// plan is built, and throws the failure of any input. Throws `invalid_argument` if the pieces
  /// overlap, or if one has more points or rows than a LocalIndex can number.
  HaloPlan(const Partition<>& owned, const Relation<>& relation, const HaloOptions& options = {});
  /// The same for a relation from another space, such as zones to nodes: piece k reads what it
  /// gives for `sources[k]`. The sources may overlap.
  HaloPlan(const Partition<>& owned, const Relation<>& relation, const Partition<>& sources,
           const HaloOptions& options = {});

  /// The pieces that this process holds, by ascending id. Valid while a copy of the plan lives.
  [[nodiscard]] std::span<const HaloPiece> pieces() const;
  /// A group for each device that has pieces, in the order of their first pieces, and valid as
  /// long. The first call builds them and waits for that. Throws `invalid_argument` if one has more
  /// points or rows than a LocalIndex can number.
  [[nodiscard]] std::span<const HaloGroup> groups() const;
  /// How the image that found the ghosts ran.
  [[nodiscard]] PartitionReport report() const;

  /// An array of zeros for each piece, with an element for each of its local indices.
  template <class T>
  [[nodiscard]] RUNNEL_LOCAL std::vector<Array<T>> make_arrays(std::string_view name = {}) const {
    std::vector<Array<T>> arrays;
    arrays.reserve(pieces().size());
    for (const HaloPiece& piece : pieces()) arrays.emplace_back(piece.local_count, name);
    return arrays;
  }

  /// Copies each owner's values to their ghosts. It reads only the owned part of each array and
  /// writes only the rest, and is ordered with other work as a loop that does so would be. Within
  /// one process it does not wait; for ranks, see mpi::make_halo_plan(). It allocates only while
  /// another call on the plan is under way. Throws `invalid_argument` if the arrays do not fit the
  /// plan.
  Event update(std::span<const HaloArrays> arrays, const LaunchOptions& options = {}) const;
  Event update(std::initializer_list<HaloArrays> arrays, const LaunchOptions& options = {}) const {
    return update(std::span(arrays), options);
  }
  Event update(const HaloArrays& arrays, const LaunchOptions& options = {}) const {
    return update(std::span(&arrays, 1), options);
  }

  /// The transpose of update(): adds each ghost's value to its owner's, by ascending piece, and
  /// leaves the ghosts as they are. Elements must be float, double or integers of 32 or 64 bits,
  /// or structs that hold only one such type and name it, as in `using Component = double;`.
  Event accumulate(std::span<const HaloArrays> arrays, const LaunchOptions& options = {}) const;
  Event accumulate(std::initializer_list<HaloArrays> arrays,
                   const LaunchOptions& options = {}) const {
    return accumulate(std::span(arrays), options);
  }
  Event accumulate(const HaloArrays& arrays, const LaunchOptions& options = {}) const {
    return accumulate(std::span(&arrays, 1), options);
  }
  /// The same for one quantity of any type, with another operation in place of the sum, such as Min
  /// or Max. That runs in a loop, so for a GPU its compiler must compile the call.
  template <class Arrays, class Combine, class Compiler = detail::Compiler>
  RUNNEL_LOCAL Event accumulate(const Arrays& arrays, const Combine& combine,
                                const LaunchOptions& options = {}) const
      requires(!std::is_same_v<Combine, LaunchOptions>) {
    using Fold = detail::FoldTerms<typename detail::ElementOfArrays<Arrays>::Type, Combine>;
    return fold(arrays, {detail::fold_kind<Combine>, &combine, &Fold::template launch<Compiler>},
                options);
  }

 private:
  friend class detail::HaloState;

  Event fold(const HaloArrays& arrays, const detail::HaloFold& how,
             const LaunchOptions& options) const;

  std::shared_ptr<detail::HaloState> state_;
};

}  // namespace runnel
