// The algebra of boxes, and how boxes and runs of keys turn into each other.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/detail/key_frame.hpp"
#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

/// Both ends are included, so that no run overflows.
struct Run {
  Key first, last;
  bool operator==(const Run&) const = default;
};

template <class Number>
RUNNEL_FN constexpr Number lesser(Number a, Number b) {
  return b < a ? b : a;
}
template <class Number>
RUNNEL_FN constexpr Number greater(Number a, Number b) {
  return a < b ? b : a;
}

RUNNEL_FN inline bool is_empty(const Region& region) {
  bool empty = false;
  for (int axis = 0; axis < max_axes; ++axis) empty |= region.end[axis] <= region.begin[axis];
  return empty;
}

RUNNEL_FN inline Count extent(const Region& region, int axis) {
  return static_cast<Count>(region.end[axis]) - static_cast<Count>(region.begin[axis]);
}

RUNNEL_FN inline Region overlap(const Region& a, const Region& b) {
  Region common{};
  for (int axis = 0; axis < max_axes; ++axis) {
    common.begin[axis] = greater(a.begin[axis], b.begin[axis]);
    common.end[axis] = lesser(a.end[axis], b.end[axis]);
  }
  return common;
}

RUNNEL_FN inline bool holds(const Region& region, const Place& place) {
  bool inside = true;
  for (int axis = 0; axis < max_axes; ++axis) {
    inside &= region.begin[axis] <= place[axis] && place[axis] < region.end[axis];
  }
  return inside;
}

/// The runs of keys that make up a box inside a frame. Rows that follow each other are one run.
class Rows {
 public:
  Rows() = default;
  RUNNEL_FN Rows(const Frame& frame, const Region& region) {
    if (is_empty(region)) return;
    first_ = frame.key(region.begin);
    count_ = 1;
    Key stride = 1;
    bool joined = true;
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      const Count size = extent(region, axis);
      length_ *= joined ? size : 1;
      repeats_[axis] = joined ? 1 : size;
      strides_[axis] = stride;
      count_ *= repeats_[axis];
      joined = joined && size == frame.extents[axis];
      stride *= frame.extents[axis];
    }
  }

  [[nodiscard]] RUNNEL_FN Count count() const { return count_; }
  [[nodiscard]] RUNNEL_FN Count length() const { return length_; }
  RUNNEL_FN Run operator[](Count row) const {
    Key first = first_;
    for (int axis = max_axes - 2; axis >= 0; --axis) {
      const Count rest = row < repeats_[axis] ? 0 : row / repeats_[axis];
      first += (row - rest * repeats_[axis]) * strides_[axis];
      row = rest;
    }
    return {first, first + length_ - 1};
  }

 private:
  Key first_ = 0;
  Count count_ = 0, length_ = 1;
  Count repeats_[max_axes] = {}, strides_[max_axes] = {};
};

/// The smallest box that holds both.
Region enclose(const Region& a, const Region& b);
bool encloses(const Region& outer, const Region& inner);
/// Saturates at 2^64 - 1.
Count volume(const Region& region);
/// Throws `invalid_argument`, naming `operation`, if a set may not have this bounding box.
void check_bounds(std::string_view operation, int dimensions, const Region& bounds);
std::string describe(int dimensions, const Region& region);

/// Numbers exactly the points of a box.
Frame frame_of(const Region& region);
/// The frame for sets that lie in `bounds`: in one dimension, the whole line.
Frame set_frame(int dimensions, const Region& bounds);
Region region_of(const Frame& frame);
/// The first and last keys of a box that is inside the frame and not empty.
Run key_span(const Frame& frame, const Region& region);

/// Appends a few boxes, in ascending order, that make up a run.
void append_regions(const Frame& frame, Run run, std::vector<Region>& regions);
/// Leaves disjoint boxes that hold what `regions` had outside `hole`.
void cut_out(std::vector<Region>& regions, const Region& hole);
/// Leaves the maximal runs, ascending.
void normalize(std::vector<Run>& runs);

}  // namespace runnel::detail
