// The two ways to find the pieces that a run of keys meets, and the kernels that prepare them.
//
// `each(run, visit)` calls `visit(piece)` for those pieces, perhaps more than once. Where there are
// at most 64 pieces, `to_masks(keys)` replaces each key of an array by a bit for each that holds
// it.
//
// A lookup is `whole` if it has all the targets, and not a part that fits the scratch.
#pragma once

#include <cstdint>

#include "partition/kernels/walk.hpp"

namespace runnel::detail {

enum class LabelKind : unsigned {
  own = 0,     ///< Nothing is stored: key `first + k` is piece k.
  narrow = 1,  ///< A byte for each key: 0, or its one piece plus 1.
  wide = 4,    ///< The same in 32 bits.
  mask = 8,    ///< A bit for each of up to 64 pieces, which may overlap.
};

/// A label for each key of a range. It answers for single keys only.
struct Labels {
  LabelKind kind;
  void* data;
  Key first;
  Count span;
  bool whole;

  [[nodiscard]] bool gives_one_piece() const { return kind != LabelKind::mask; }

  /// Zero for a key that is in no piece.
  [[nodiscard]] RUNNEL_FN Word load(Key key) const {
    const Count at = key - first;
    if (at >= span) return 0;
    return kind == LabelKind::own ? at + 1 : load_unsigned(data, static_cast<unsigned>(kind), at);
  }

  template <unsigned Size>
  RUNNEL_FN void to_masks(Word (&keys)[Size]) const {
    const auto convert = [&](const auto& label_at) {
      RUNNEL_UNROLL
      for (Word& key : keys) key = key - first < span ? label_at(key - first) : 0;
    };
    if (kind == LabelKind::own) return convert([](Count at) { return Word{1} << at; });
    if (kind == LabelKind::mask)
      return convert([&](Count at) { return static_cast<const Word*>(data)[at]; });
    convert([&](Count at) { return static_cast<const std::uint8_t*>(data)[at]; });
    RUNNEL_UNROLL
    for (Word& label : keys) label = label == 0 ? 0 : Word{1} << (label - 1);
  }

  template <class Visit>
  RUNNEL_FN void each(Run run, const Visit& visit) const {
    const Word label = load(run.first);
    const bool is_mask = kind == LabelKind::mask;
    for (Word rest = label; rest != 0; rest = is_mask ? rest & (rest - 1) : 0) {
      visit(is_mask ? lowest_bit(rest) : label - 1);
    }
  }
};

struct PaintLabels : CrowdKernel {
  PointWalk points;
  Labels labels;
  /// Strips are taken from this many parts of the table in turn. With a part for each piece, the
  /// pieces sweep the labels together, and so share them in the cache.
  Count parts;

  [[nodiscard]] RUNNEL_FN Count strips_in_part() const {
    return divide_up(strips(points.slots.end), parts);
  }

  template <class Team>
  RUNNEL_FN void operator()(Count turn, const Team& team) const {
    const Count strip = turn % parts * strips_in_part() + turn / parts;
    if (strip >= strips(points.slots.end)) return;
    RankCursor cursor(points.table);
    const auto paint = [&](Count rank) {
      const Count at = cursor.seek(rank) - labels.first;
      if (at >= labels.span) return;
      if (labels.kind == LabelKind::mask) {
        shared_or(static_cast<Word*>(labels.data) + at, Word{1} << cursor.piece());
      } else if (labels.kind == LabelKind::narrow) {
        static_cast<std::uint8_t*>(labels.data)[at] = static_cast<std::uint8_t>(cursor.piece() + 1);
      } else {
        static_cast<std::uint32_t*>(labels.data)[at] = static_cast<unsigned>(cursor.piece() + 1);
      }
    };
    points.slots.walk(strip, team, paint, [](Count) {});
  }
};

/// Lists each point of the targets as its wide label above its place among the labels.
struct ListLabels : TeamKernel {
  PointWalk points;
  Key first;
  Key* list;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    RankCursor cursor(points.table);
    const auto add = [&](Count rank) {
      const Count at = cursor.seek(rank) - first;
      list[rank] = (cursor.piece() + 1) << 32 | at;
    };
    points.slots.walk(strip, team, add, [](Count) {});
  }
};

struct PaintListedLabels {
  const Key* list;
  std::uint32_t* labels;

  RUNNEL_FN void operator()(Count i) const {
    const Key item = load_once(list + i);
    labels[static_cast<std::uint32_t>(item)] = static_cast<std::uint32_t>(item >> 32);
  }
};

struct RunNode {
  Key last;
  /// As in a Fenwick tree: counting nodes from 1, the greatest `last` of the nodes up to this one
  /// from the one after that whose number lacks this number's lowest bit.
  Key reach;
  Count piece;
};

/// Runs sorted by their first keys.
struct RunIndex {
  const Key* firsts;  ///< Less `base`.
  const RunNode* nodes;
  Key base;
  unsigned size;  ///< At least 1.
  bool disjoint;  ///< Then `reach` is only the node's own `last`.
  bool whole;
  /// The runs that begin before each bucket of keys from `base` on, and then all of them.
  unsigned* guide = nullptr;
  unsigned buckets = 0, bucket_bits = 0;

  [[nodiscard]] bool gives_one_piece() const { return disjoint; }

  template <class Visit>
  RUNNEL_FN void each(Run run, const Visit& visit) const {
    unsigned number = starting_by(run.last);
    while (number > 0) {
      const RunNode& node = nodes[number - 1];
      if (node.reach < run.first) {
        number = disjoint ? 0 : number & (number - 1);
        continue;
      }
      if (node.last >= run.first) visit(node.piece);
      number = disjoint && firsts[number - 1] + base <= run.first ? 0 : number - 1;
    }
  }

  template <unsigned Size>
  RUNNEL_FN void to_masks(Word (&keys)[Size]) const {
    RUNNEL_UNROLL
    for (Word& item : keys) {
      const Key key = item;
      item = 0;
      if (!disjoint) {
        each({key, key}, [&](Count piece) { item |= Word{1} << piece; });
      } else if (const unsigned number = starting_by(key);
                 number > 0 && key <= nodes[number - 1].last) {
        item = Word{1} << nodes[number - 1].piece;
      }
    }
  }

  /// How many runs begin no later than a key.
  [[nodiscard]] RUNNEL_FN unsigned starting_by(Key key) const {
    if (key < base) return 0;
    const auto bucket =
        static_cast<unsigned>(lesser((key - base) >> bucket_bits, Key{buckets - 1}));
    return bisect(guide[bucket], guide[bucket + 1],
                  [&](unsigned run) { return firsts[run] <= key - base; });
  }
};

struct WriteGuide {
  RunIndex index;

  RUNNEL_FN void operator()(Count bucket) const {
    index.guide[bucket] = bisect(0U, index.size, [&](unsigned run) {
      return index.firsts[run] >> index.bucket_bits < bucket;
    });
  }
};

struct ListSegments : TeamKernel {
  SegmentWalk segments;
  Key base;
  Key* firsts;
  Count* order;
  RunNode* nodes;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    segments.walk(strip, team, [&](Count slot, Count piece, Run run) {
      const Count i = slot - segments.slots.begin;
      firsts[i] = run.first - base;
      order[i] = i;
      nodes[i] = {run.last, run.last, piece};
    });
  }
};

struct OrderNodes {
  const Count* order;
  const RunNode* unordered;
  RunNode* nodes;

  RUNNEL_FN void operator()(Count i) const { nodes[i] = unordered[order[i]]; }
};

/// Doubles the reach of every node whose number is a multiple of `2 * half`.
struct ExtendReach {
  RunNode* nodes;
  Count half;

  RUNNEL_FN void operator()(Count i) const {
    RunNode* node = nodes + (i + 1) * 2 * half - 1;
    node->reach = greater(node->reach, (node - half)->reach);
  }
};

}  // namespace runnel::detail
