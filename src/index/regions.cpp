#include "index/regions.hpp"

#include <algorithm>
#include <limits>

#include "core/errors.hpp"

namespace runnel::detail {

Region enclose(const Region& a, const Region& b) {
  if (is_empty(a)) return is_empty(b) ? Region{} : b;
  if (is_empty(b)) return a;
  Region both{};
  for (int axis = 0; axis < max_axes; ++axis) {
    both.begin[axis] = std::min(a.begin[axis], b.begin[axis]);
    both.end[axis] = std::max(a.end[axis], b.end[axis]);
  }
  return both;
}

bool encloses(const Region& outer, const Region& inner) {
  return is_empty(inner) || overlap(outer, inner) == inner;
}

Count volume(const Region& region) {
  if (is_empty(region)) return 0;
  Count product = 1;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (__builtin_mul_overflow(product, extent(region, axis), &product)) return ~Count{0};
  }
  return product;
}

void check_bounds(std::string_view operation, int dimensions, const Region& bounds) {
  if (volume(bounds) <= static_cast<Count>(std::numeric_limits<Index>::max())) return;
  throw_error(ErrorCode::invalid_argument,
              "{}: the bounding box {} holds 2^63 points or more; use a smaller range of "
              "coordinates",
              operation, describe(dimensions, bounds));
}

std::string describe(int dimensions, const Region& region) {
  std::string text;
  for (int axis = max_axes - dimensions; axis < max_axes; ++axis) {
    text +=
        fmt::format("{}[{}, {})", text.empty() ? "" : " x ", region.begin[axis], region.end[axis]);
  }
  return text;
}

Frame frame_of(const Region& region) {
  Frame frame;
  if (is_empty(region)) return frame;
  frame.origin = region.begin;
  for (int axis = 0; axis < max_axes; ++axis) frame.extents[axis] = extent(region, axis);
  return frame;
}

Frame set_frame(int dimensions, const Region& bounds) {
  using Limits = std::numeric_limits<Index>;
  return frame_of(dimensions == 1 ? region_of(Box<1>{Limits::min(), Limits::max()}) : bounds);
}

Region region_of(const Frame& frame) {
  Region region{frame.origin, frame.origin};
  for (int axis = 0; axis < max_axes; ++axis) {
    region.end[axis] =
        static_cast<Index>(static_cast<Key>(frame.origin[axis]) + frame.extents[axis]);
  }
  return region;
}

Run key_span(const Frame& frame, const Region& region) {
  Place last = region.end;
  for (Index& coordinate : last.values) --coordinate;
  return {frame.key(region.begin), frame.key(last)};
}

void append_regions(const Frame& frame, Run run, std::vector<Region>& regions) {
  for (Count left = run.last - run.first + 1; left > 0;) {
    const Place start = frame.place(run.last - left + 1);
    Region region{start, start};
    Count points = 1;
    bool whole = true;  // The box spans the frame on every later axis.
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      const Count room = frame.extents[axis] - frame.offset(start, axis);
      const Count size = whole ? std::min(room, left / points) : 1;
      region.end[axis] = static_cast<Index>(static_cast<Key>(start[axis]) + size);
      points *= size;
      whole = whole && size == frame.extents[axis];
    }
    regions.push_back(region);
    left -= points;
  }
}

void cut_out(std::vector<Region>& regions, const Region& hole) {
  std::vector<Region> kept;
  for (Region rest : regions) {
    if (is_empty(overlap(rest, hole))) {
      kept.push_back(rest);
      continue;
    }
    for (int axis = 0; axis < max_axes; ++axis) {
      if (rest.begin[axis] < hole.begin[axis]) {
        kept.push_back(rest);
        kept.back().end[axis] = rest.begin[axis] = hole.begin[axis];
      }
      if (hole.end[axis] < rest.end[axis]) {
        kept.push_back(rest);
        kept.back().begin[axis] = rest.end[axis] = hole.end[axis];
      }
    }
  }
  regions = std::move(kept);
}

void normalize(std::vector<Run>& runs) {
  const auto earlier = [](const Run& a, const Run& b) { return a.first < b.first; };
  if (!std::is_sorted(runs.begin(), runs.end(), earlier)) {
    std::sort(runs.begin(), runs.end(), earlier);
  }
  std::size_t kept = 0;
  for (const Run run : runs) {
    if (kept > 0 && run.first <= runs[kept - 1].last + 1) {
      runs[kept - 1].last = std::max(runs[kept - 1].last, run.last);
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
}

}  // namespace runnel::detail
