// Gather and scatter, for elements of any size.
#pragma once

#include <cstdint>

#include "partition/kernels/walk.hpp"
#include "runnel/atomic.hpp"
#include "runnel/indexing.hpp"

namespace runnel::detail {

/// Moves between element i of a list and some element of another array.
struct Mover {
  Movement movement;
  unsigned unit_bytes;  ///< 1, 2, 4 or 8.
  Count units;          ///< In a row.
  void* listed;
  void* indexed;
  Count* first_bad;

  RUNNEL_FN void move(Count i, Count position) const {
    if (unit_bytes == 8) return move_as<std::uint64_t, double>(i, position);
    if (unit_bytes == 4) return move_as<std::uint32_t, float>(i, position);
    unit_bytes == 2 ? copy<std::uint16_t>(i, position) : copy<std::uint8_t>(i, position);
  }

 private:
  template <class Integer, class Real>
  RUNNEL_FN void move_as(Count i, Count position) const {
    if (movement == Movement::add_reals) return add<Real>(i, position);
    movement == Movement::add_integers ? add<Integer>(i, position) : copy<Integer>(i, position);
  }

  template <class Number>
  RUNNEL_FN void add(Count i, Count position) const {
    for (Count unit = 0; unit < units; ++unit) {
      atomic_add(static_cast<Number*>(indexed)[position * units + unit],
                 static_cast<const Number*>(listed)[i * units + unit]);
    }
  }

  template <class Unit>
  RUNNEL_FN void copy(Count i, Count position) const {
    Unit* own = static_cast<Unit*>(listed) + i * units;
    Unit* other = static_cast<Unit*>(indexed) + position * units;
    for (Count unit = 0; unit < units; ++unit) {
      if (movement == Movement::gather) {
        own[unit] = other[unit];
      } else {
#ifdef RUNNEL_ON_GPU
        other[unit] = own[unit];
#else
        __atomic_store_n(other + unit, own[unit], __ATOMIC_RELAXED);  // Indices may repeat.
#endif
      }
    }
  }
};

struct MoveByIndex {
  Mover mover;
  Integers indices;
  Count size;

  RUNNEL_FN void operator()(Count i) const {
    const auto position = static_cast<Count>(indices[i]);
    position < size ? mover.move(i, position) : shared_min(mover.first_bad, i);
  }
};

struct MoveByPoint : TeamKernel {
  Mover mover;
  PointWalk points;
  Count ranks_before;
  Frame frame, shape;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    RankCursor cursor(points.table);
    const auto move = [&](Count rank) {
      const Key key = cursor.seek(rank);
      const Place place = frame.place(key);
      shape.holds(place) ? mover.move(ranks_before + rank, shape.key(place))
                         : shared_min(mover.first_bad, key);
    };
    points.slots.walk(strip, team, move, [](Count) {});
  }
};

}  // namespace runnel::detail
