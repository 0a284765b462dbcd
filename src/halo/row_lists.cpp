#include "halo/row_lists.hpp"

#include "halo/builder.hpp"
#include "halo/relation_reader.hpp"
#include "runnel/atomic.hpp"

namespace runnel::detail {
namespace {

constexpr std::string_view lists_name = "migration";

struct NotePlace {
  RUNNEL_FN void operator()(Index place) const { by_rank[all.rank(points[place])] = place; }

  SetView<> all;
  View<const Index> points;
  View<Index> by_rank;
};

struct LookUp {
  RUNNEL_FN void operator()(Index i) const {
    const Index point = points[i];
    const Index rank = point < 0 && !points.type.is_signed ? -1 : set.rank(point);
    found[i] = rank < 0 || values.size() == 0 ? rank : values[rank];
  }

  View<Index> found;
  IntegerReader points;
  SetView<> set;
  View<const Index> values;  ///< If this is empty, each is its own place.
};

struct MeasureLength {
  RUNNEL_FN void operator()(Index i) const {
    const Index begin = i == 0 ? 0 : offsets[i - 1], end = offsets[i];
    const bool is_wrong = i == 0 ? end != 0 : begin < 0 || end < begin;
    if (is_wrong) atomic_max(last_wrong[0], i + 1);
    if (i > 0) lengths[i - 1] = is_wrong ? 0 : end - begin;
  }

  IntegerReader offsets;
  View<Index> lengths, last_wrong;
};

/// It gives 0 after the last value, so that a scan ends with the total.
struct ValueOrZero {
  RUNNEL_FN Index operator()(Index i) const { return i < values.size() ? values[i] : 0; }

  View<const Index> values;
};

struct ListedLength {
  RUNNEL_FN Index operator()(Index i) const {
    return i < rows.size() ? offsets[rows[i] + 1] - offsets[rows[i]] : 0;
  }

  View<const Index> rows, offsets;
};

struct ListEntries {
  RUNNEL_FN void operator()(Index i) const {
    for (Index at = starts[i]; at < starts[i + 1]; ++at)
      entries[at] = offsets[rows[i]] + (at - starts[i]);
  }

  View<const Index> rows, offsets, starts;
  View<Index> entries;
};

}  // namespace

Array<Index> count_through(Device device, Box<> range) {
  const Builder builder(device, lists_name, {});
  const Stretch run{range.begin, range.volume()};
  Array<Index> numbers = builder.expand({&run, 1});
  builder.finish();
  return numbers;
}

void look_up(Device device, const Array<Index>& found, const RawArray& points, IntegerType type,
             const IndexSpace<>& set, const Array<Index>& values) {
  const Builder builder(device, lists_name, {});
  builder.for_each(
      found.size(),
      LookUp{found.overwrite(), {points.view(Access::read), type}, set.view(), values.read()});
  builder.finish();
}

Array<Index> places_among(Device device, const Partition<>& pieces, const IndexSpace<>& all,
                          const Array<Index>& points) {
  const Builder builder(device, lists_name, {});
  const Array<Index> by_rank(pieces.size() > 1 ? all.volume() : 0, lists_name);
  if (by_rank.size() > 0) {
    builder.for_each(by_rank.size(),
                     NotePlace{all.view(), pieces.points().read(), by_rank.overwrite()});
  }
  builder.finish();
  Array<Index> places(points.size(), lists_name);
  look_up(device, places, raw(points), integer_type<Index>(), all, by_rank);
  return places;
}

Array<Index> lengths_between(Device device, const RawArray& offsets, IntegerType type) {
  const Builder builder(device, lists_name, {});
  Array<Index> lengths(offsets.size() - 1, lists_name);
  const Array<Index> last_wrong(1, lists_name);
  builder.for_each(
      offsets.size(),
      MeasureLength{{offsets.view(Access::read), type}, lengths.overwrite(), last_wrong.write()});
  builder.finish();
  if (const Index after = last_wrong.host_read()[0]; after > 0) {
    throw Error(ErrorCode::invalid_argument,
                "Migration::rows: offset " + std::to_string(after - 1) +
                    " is out of order; the offsets must begin at 0 and never fall");
  }
  return lengths;
}

Array<Index> offsets_from(Device device, const Array<Index>& lengths) {
  const Builder builder(device, lists_name, {});
  Array<Index> offsets = builder.tabulate<Index>(lengths.size() + 1, ValueOrZero{lengths.read()});
  builder.scan(offsets);
  builder.finish();
  return offsets;
}

RankLists entries_of(Device device, const RankLists& rows, const Array<Index>& offsets) {
  const Builder builder(device, lists_name, {});
  const bool is_listed = rows.rows.size() > 0;
  Array<Index> starts = offsets;
  if (is_listed) {
    starts =
        builder.tabulate<Index>(rows.size() + 1, ListedLength{rows.rows.read(), offsets.read()});
    builder.scan(starts);
  }
  std::vector<Index> cuts = {0};
  for (const RankSegment& each : rows.segments) cuts.push_back(each.first + each.length);
  const Offsets found = builder.sample(starts, Offsets(std::move(cuts)));
  RankLists entries;
  for (Index k = 0; k < found.pieces(); ++k) entries.add(rows.segments[k].rank, found.count(k));
  if (is_listed) {
    entries.rows = Array<Index>(entries.size(), lists_name);
    builder.for_each(rows.size(), ListEntries{rows.rows.read(), offsets.read(), starts.read(),
                                              entries.rows.overwrite()});
  }
  builder.finish();
  return entries;
}

}  // namespace runnel::detail
