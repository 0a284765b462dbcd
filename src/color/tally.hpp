// Sums and maxima of integers over all ranks' points. They depend on no order, so what is decided
// from them is the same on every device and with any number of ranks.
#pragma once

#include <cfloat>
#include <vector>

#include "color/color_job.hpp"
#include "runnel/detail/team_algorithms.hpp"

namespace runnel::detail {

/// What a visit writes to. Every word starts as zero.
struct WordTally {
  RUNNEL_FN void add(Index sum, Word value) const {
#if defined(RUNNEL_ON_GPU) && !defined(RUNNEL_HIP)
    // NVIDIA's shared memory adds only 32 bits in one step, and would loop over all who want this
    // word.
    if (__isShared(sums) != 0) {
      auto* const halves = reinterpret_cast<unsigned*>(sums + sum);
      const auto low = static_cast<unsigned>(value);
      const unsigned carry = atomic_add(halves[0], low) > ~low ? 1 : 0;
      const unsigned high = static_cast<unsigned>(value >> 32) + carry;
      if (high != 0) atomic_add(halves[1], high);
      return;
    }
#endif
    if (is_private) {
      sums[sum] += value;
    } else {
      atomic_add(sums[sum], value);
    }
  }
  RUNNEL_FN void raise(Index maximum, Word value) const {
    if (atomic_load(maxima[maximum]) >= value) return;
    if (is_private) {
      maxima[maximum] = value;
    } else {
      atomic_max(maxima[maximum], value);
    }
  }

  Word *sums, *maxima;
  bool is_private;
};

template <class Visit>
struct TallyInTeams {
  RUNNEL_FN void operator()(const Team& team) const {
    const WordTally all{totals.data(), totals.data() + sum_count, false};
    if (own_words == 0) return visit_share(team, all);
    Word* const own = team.shared<Word>(own_words);
    team.for_each(own_words, [&](Index k) { own[k] = 0; });
    team.barrier();
    visit_share(team, {own, own + sum_count, team.size() == 1});
    team.barrier();
    team.for_each(own_words, [&](Index k) {
      if (own[k] == 0) return;
      k < sum_count ? all.add(k, own[k]) : all.raise(k - sum_count, own[k]);
    });
  }

  RUNNEL_FN void visit_share(const Team& team, const WordTally& into) const {
    const Index each = (count - 1) / team.count() + 1, first = team.index() * each;
    team.for_each(runnel::min(each, count - first), [&](Index i) { visit(first + i, into); });
  }

  View<Word> totals;
  Index count, sum_count, own_words;
  Visit visit;
};

struct Totals {
  std::vector<Word> sums, maxima;
};

/// Calls visit(i, tally) for each i below `count`, and waits. It involves no other rank.
template <class Visit>
Totals tally_here(const ColorJob& job, Index count, Index sums, Index maxima, const Visit& visit) {
  const Index words = sums + maxima;
  const Array<Word> totals(words, job.name);
  if (count > 0) {
    const Teams teams = histogram_teams(job.queue().device(), count, 2 * words - 1, count);
    const Index own_words = teams.shared_bytes > 0 ? words : 0;
    job.queue().parallel_for(
        teams, TallyInTeams<Visit>{totals.write(), count, sums, own_words, visit}, job.launch());
  }
  const auto found = totals.host_read();
  return {{found.data(), found.data() + sums}, {found.data() + sums, found.data() + words}};
}

/// Folds what `here` gives on each rank.
template <class Here>
Totals tally_everywhere(const ColorJob& job, const Here& here) {
  Totals totals;
  job.peers.together([&] { totals = here(); });
  job.peers.fold(totals.sums, totals.maxima);
  return totals;
}

/// Doubles other than NaN ascend as these do. Neither it nor its complement is ever zero, so
/// raising the complement finds the least, and a word that stays zero has seen no value.
RUNNEL_FN inline Word ordered_bits(double value) {
  const auto bits = reinterpret_bits<Word>(value);
  return bits >> 63 != 0 ? ~bits : bits | Word{1} << 63;
}
inline double from_ordered_bits(Word bits) {
  return reinterpret_bits<double>(bits >> 63 != 0 ? bits ^ Word{1} << 63 : ~bits);
}

RUNNEL_FN inline bool is_finite(double value) { return -DBL_MAX <= value && value <= DBL_MAX; }

}  // namespace runnel::detail
