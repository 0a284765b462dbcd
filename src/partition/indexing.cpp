#include "runnel/indexing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/errors.hpp"
#include "index/state.hpp"
#include "partition/inputs.hpp"

namespace runnel::detail {
namespace {

/// What the job holds by value, which binds the views.
struct BoundIndexing {
  const char* name;
  Movement movement;
  ElementType element;
  RawView listed, indexed, indices;
  Region shape;
  IntegerType index_type;
  std::optional<RawSets> points;
  Index row_length, rows;

  void operator()(Job& job) const {
    Workspace work(job);
    const Workspace::Scope scope(work);
    const auto unit = static_cast<unsigned>(std::min(element.alignment, sizeof(Word)));
    const Mover mover{movement,    unit,         element.bytes / unit * row_length,
                      listed.data, indexed.data, work.take_counter(0xff)};
    points ? by_points(work, mover) : by_indices(work, mover);
  }

  void by_indices(Workspace& work, const Mover& mover) const {
    work.run(MoveByIndex{mover, {indices.data, index_type}, static_cast<Count>(rows)},
             indices.count);
    const Count bad = work.read(mover.first_bad);
    if (bad == none) return;
    alignas(Index) std::byte bytes[sizeof(Index)];
    work.copy_out(bytes, static_cast<const std::byte*>(indices.data) + bad * index_type.bytes,
                  index_type.bytes);
    throw_error(ErrorCode::invalid_argument,
                "{}: index {} is {}, which is outside the array's {} {}", name, bad,
                Integers{bytes, index_type}[0], rows, row_length == 1 ? "elements" : "rows");
  }

  void by_points(Workspace& work, const Mover& mover) const {
    const Sets value = value_of(*points);
    if (value.volume(0) != static_cast<Count>(listed.count)) {
      throw_error(ErrorCode::invalid_argument,
                  "{}: the index space has {} points, but the list has {} elements", name,
                  value.volume(0), listed.count);
    }
    const Sets set = tabulate(value);
    const Frame& frame = set.table->frame();
    Frame bounds = frame_of(shape);
    if (indexed.count == 0) bounds.extents[0] = 0;
    for_each_slice(work, set, [&](const Slice& slice) {
      work.run(MoveByPoint{{}, mover, slice.walk(), slice.first_rank, frame, bounds},
               strips(slice.points));
    });
    const Count bad = work.read(mover.first_bad);
    if (bad == none) return;
    const Place place = frame.place(bad);
    throw_error(ErrorCode::invalid_argument, "{}: the point ({}) is outside the array's {}", name,
                fmt::join(std::span(place.values).last(set.dimensions), ", "),
                describe(set.dimensions, shape));
  }
};

bool share_elements(const RawView& a, const RawView& b) {
  return a.state == b.state &&
         std::max(a.first, b.first) < std::min(a.first + a.count, b.first + b.count);
}

Device choose_device(const Indexing& indexing, const RawArray& from, const RawArray& to) {
  const Device through =
      indexing.points ? planned_device(*indexing.points) : indexing.indices.home();
  for (const Device device : {through, from.home(), to.home()}) {
    if (device.kind() != DeviceKind::host) return device;
  }
  return {};
}

}  // namespace

const char* name_of(Movement movement) {
  return movement == Movement::gather    ? "gather"
         : movement == Movement::scatter ? "scatter"
                                         : "scatter_add";
}

void check_listed_extent(Movement movement, int axis, Index found, Index wanted) {
  if (found == wanted) return;
  throw_error(ErrorCode::invalid_argument,
              "{}: `{}` has an extent of {} on axis {}, where the indices and the rows need {}",
              name_of(movement), movement == Movement::gather ? "to" : "from", found, axis, wanted);
}

Event submit_indexing(const Indexing& indexing, const IndexingOptions& options) {
  const bool gathers = indexing.movement == Movement::gather;
  const char* name = name_of(indexing.movement);
  if (!indexing.points && indexing.indices.size() * indexing.row_length != indexing.listed.size()) {
    throw_error(ErrorCode::invalid_argument, "{}: there are {} indices, but `{}` has {} elements",
                name, indexing.indices.size(), gathers ? "to" : "from", indexing.listed.size());
  }
  const BoundIndexing job{name,
                          indexing.movement,
                          indexing.element,
                          indexing.listed.view(gathers ? Access::overwrite : Access::read),
                          indexing.indexed.view(gathers ? Access::read : Access::write),
                          indexing.indices.view(Access::read),
                          indexing.shape,
                          indexing.index_type,
                          indexing.points,
                          indexing.row_length,
                          indexing.rows};
  if (share_elements(job.listed, job.indexed) ||
      share_elements(gathers ? job.listed : job.indexed, job.indices)) {
    throw_error(ErrorCode::invalid_argument,
                "{}: `to` shares elements with an array that is read; write to another array",
                name);
  }
  std::vector<Event> after(options.after.begin(), options.after.end());
  if (indexing.points) after.push_back(ready_event(*indexing.points));
  const Device device = options.device ? *options.device
                        : gathers      ? choose_device(indexing, indexing.indexed, indexing.listed)
                                       : choose_device(indexing, indexing.listed, indexing.indexed);
  return submit_job(device, job,
                    {gathers ? Operation::gather : Operation::scatter, options.name, after});
}

}  // namespace runnel::detail
