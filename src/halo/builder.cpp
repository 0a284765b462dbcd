#include "halo/builder.hpp"

#include "runnel/partitioning.hpp"

namespace runnel::detail {
namespace {

constexpr Index scan_chunk = 64;

RUNNEL_FN Index chunk_end(Index chunk, Index size) {
  return (chunk + 1) * scan_chunk < size ? (chunk + 1) * scan_chunk : size;
}

struct SumChunk {
  RUNNEL_FN Index operator()(Index chunk) const {
    const Index end = chunk_end(chunk, values.size());
    Index sum = 0;
    for (Index i = chunk * scan_chunk; i < end; ++i) sum += values[i];
    return sum;
  }

  View<const Index> values;
};

struct ScanChunk {
  RUNNEL_FN void operator()(Index chunk) const {
    const Index end = chunk_end(chunk, values.size());
    Index sum = chunk == 0 ? 0 : sums_before[chunk];
    for (Index i = chunk * scan_chunk; i < end; ++i) {
      const Index value = values[i];
      values[i] = sum;
      sum += value;
    }
  }

  View<Index> values;
  View<const Index> sums_before;
};

struct Gather {
  RUNNEL_FN Index operator()(Index i) const { return values[indices[i]]; }

  View<const Index> values, indices;
};

struct Expand {
  RUNNEL_FN Index operator()(Index i) const {
    const Index run = piece_at(offsets, i);
    return runs[run].first + (i - offsets[run]);
  }

  View<const Stretch> runs;
  View<const Index> offsets;
};

}  // namespace

Builder::Builder(Device device, std::string_view name, std::vector<Scratch> scratch)
    : name_(name.empty() ? "halo plan" : name), scratch_(std::move(scratch)) {
  queue_on(device);
}

void Builder::scan(const Array<Index>& values) const {
  const Index chunks = (values.size() + scan_chunk - 1) / scan_chunk;
  Array<Index> sums;
  if (chunks > 1) {
    sums = tabulate<Index>(chunks, SumChunk{values.read()});
    scan(sums);
  }
  for_each(chunks, ScanChunk{values.write(), sums.read()});
}

Array<Index> Builder::gather(const Array<Index>& values, const Array<Index>& indices) const {
  return tabulate<Index>(indices.size(), Gather{values.read(), indices.read()});
}

Offsets Builder::sample(const Array<Index>& values, const Offsets& at) const {
  const Array<Index> samples = gather(values, at.array);
  const auto found = samples.host_read();
  return Offsets({found.begin(), found.end()});
}

Array<Index> Builder::expand(std::span<const Stretch> runs) const {
  std::vector<Index> starts = {0};
  for (const Stretch& run : runs) starts.push_back(starts.back() + run.length);
  const Offsets offsets(std::move(starts));
  return tabulate<Index>(offsets.total(),
                         Expand{Array<Stretch>(runs, name_).read(), offsets.array.read()});
}

Partition<> Builder::sets_of(const Array<Index>& values, const Offsets& offsets,
                             const IndexSpace<>& within) const {
  if (offsets.total() == 0) return partition_equally(IndexSpace<>(), offsets.pieces(), options());
  std::vector<Index> counts;
  for (Index piece = 0; piece < offsets.pieces(); ++piece) counts.push_back(offsets.count(piece));
  const IndexSpace<> elements = Box<>(0, offsets.total());
  return image(pointers(Field<Index>(values)), partition_by_weights(elements, counts, options()),
               within, options());
}

void Builder::finish() const {
  for (const Queue& queue : queues_) queue.wait();
}

const Queue& Builder::queue_on(Device where) {
  for (const Queue& queue : queues_) {
    if (queue.device() == where) return queue;
  }
  return queues_.emplace_back(where, QueueOptions{.name = name_});
}

}  // namespace runnel::detail
