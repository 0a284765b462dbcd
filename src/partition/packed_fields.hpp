// A field that is packed on a set is two ordinary ones over the places in its array: its values,
// and the set's points. An operation on it goes through both.
#pragma once

#include "runnel/detail/raw_partitioning.hpp"

namespace runnel::detail {

/// A field whose rows are the points from 0.
RawField field_of_rows(const RawArray& values, Index rows);

inline bool is_packed(const RawField& field) {
  return !field.pieces.empty() && field.pieces[0].points.size() > 0;
}

struct Unpacked {
  Unpacked(const RawRelation& packed, const PartitionOptions& given);

  [[nodiscard]] RawSets places_of(const RawSets& sets) const {
    return submit_preimage(points, sets, all_places, options);
  }
  [[nodiscard]] RawSets points_at(const RawSets& places, const RawSets& within) const {
    return submit_image(points, places, within, nullptr, options);
  }

  RawRelation rows, points;
  RawSets all_places;
  PartitionOptions options;  ///< Both steps run where the values lie.
};

}  // namespace runnel::detail
