#include "color/renumbering.hpp"

#include <algorithm>

#include "color/pair_counts.hpp"

namespace runnel::detail {
namespace {

/// Points mostly lie in the order of their previous colours, so a run of them is counted at once.
struct CountOverlap {
  static constexpr Index points_each = 16;

  RUNNEL_FN void operator()(Index chunk, const PairTable& table) const {
    const Index end = runnel::min((chunk + 1) * points_each, colors.size());
    for (Index i = chunk * points_each, next = 0; i < end; i = next) {
      next = i + 1;
      while (next < end && colors[next] == colors[i] && previous[next] == previous[i]) ++next;
      if (0 <= previous[i] && previous[i] < pieces) table.add(colors[i], previous[i], next - i);
    }
  }

  View<const int> colors, previous;
  Index pieces;
};

struct Recolor {
  RUNNEL_FN void operator()(Index i) const { colors[i] = numbers[colors[i]]; }

  View<int> colors;
  View<const int> numbers;
};

/// Matches greedily, from the largest overlap down, which keeps at least half as many points as the
/// best numbering. It gives none if that is no gain.
std::vector<int> match_pieces(const PairCounts& counts, Index pieces) {
  std::vector<std::pair<std::pair<int, int>, Index>> overlaps(counts.begin(), counts.end());
  std::stable_sort(overlaps.begin(), overlaps.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<int> numbers(pieces, -1);
  std::vector<bool> is_taken(pieces);
  Index gain = 0;
  for (const auto& [pair, points] : overlaps) {
    if (pair.first == pair.second) gain -= points;
    if (numbers[pair.first] >= 0 || is_taken[pair.second]) continue;
    numbers[pair.first] = pair.second;
    is_taken[pair.second] = true;
    gain += points;
  }
  if (gain <= 0) return {};
  int unused = 0;
  for (int& number : numbers) {
    if (number >= 0) continue;
    while (is_taken[unused]) ++unused;
    number = unused++;
  }
  return numbers;
}

}  // namespace

void keep_previous_colors(const ColorJob& job, const Array<int>& colors) {
  if (!job.has_previous) return;
  CountOverlap overlap{colors.read(), {}, job.pieces};
  job.peers.together([&] {
    if (job.count > 0) overlap.previous = job.options.previous->flat().read();
  });
  const Index chunks = (job.count + CountOverlap::points_each - 1) / CountOverlap::points_each;
  const PairCounts counts = count_pairs(job, chunks, overlap);
  job.peers.together([&] {
    const Array<int> numbers(match_pieces(counts, job.pieces), job.name);
    if (numbers.size() == 0) return;
    job.queue().parallel_for(job.count, Recolor{colors.write(), numbers.read()}, job.launch());
    job.queue().wait();
  });
}

}  // namespace runnel::detail
