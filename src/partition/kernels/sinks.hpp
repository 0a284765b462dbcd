// The two places where a kernel can put the runs of keys that it finds for each piece.
//
// A lane makes a Writer for its team's width, calls `add(piece, run)`, and then `finish()`.
#pragma once

#include "index/encoding.hpp"
#include "partition/kernels/team.hpp"

namespace runnel::detail {

/// A bit for each key of some whole chunks, for each of some pieces.
struct Canvas {
  Word* bits;
  Count first_piece;
  Key first_chunk;
  Count chunks;

  /// Calls `mark(word, mask)` for the words of `bits` that a run meets.
  template <class Mark>
  RUNNEL_FN void each_word(Count piece, Run run, const Mark& mark) const {
    const Count origin = ((piece - first_piece) * chunks - first_chunk) * chunk_words;
    if (run.first == run.last) return mark(origin + run.first / 64, Word{1} << run.first % 64);
    for (Key word = run.first / 64; word <= run.last / 64; ++word) {
      mark(origin + word, bits_between(word, run.first, run.last));
    }
  }

  template <unsigned Width>
  class Writer {
   public:
    RUNNEL_FN explicit Writer(const Canvas& canvas) : canvas_(canvas) {}

    RUNNEL_FN void add(Count piece, Run run) {
      canvas_.each_word(piece, run, [this](Count word, Word mask) { mark(word, mask); });
    }

    RUNNEL_FN void finish() {
      retire();
      flush();
    }

   private:
    /// On the host an atomic stalls every load behind it, so its words are fetched ahead.
    static constexpr unsigned batch = Width == 1 ? 64 : 1;

    RUNNEL_FN void mark(Count word, Word mask) {
      if (word != word_) {
        retire();
        word_ = word;
      }
      mask_ |= mask;
    }

    RUNNEL_FN void retire() {
      if (mask_ == 0) return;
      if constexpr (batch == 1) {
        shared_or(canvas_.bits + word_, mask_);
      } else {
#ifndef RUNNEL_ON_GPU
        __builtin_prefetch(canvas_.bits + word_, 1);
#endif
        words_[held_] = word_;
        masks_[held_] = mask_;
        if (++held_ == batch) flush();
      }
      mask_ = 0;
    }

    RUNNEL_FN void flush() {
      for (unsigned i = 0; i < held_; ++i) shared_or(canvas_.bits + words_[i], masks_[i]);
      held_ = 0;
    }

    const Canvas& canvas_;
    Count word_ = 0;
    Word mask_ = 0;
    unsigned held_ = 0;
    Count words_[batch];
    Word masks_[batch];
  };
};

/// Pairs of a piece and a key, packed into one word each where they fit.
struct KeyList {
  Key* keys;
  Count* pieces;      ///< Null if packed.
  Key base;           ///< The first key of a chunk.
  unsigned key_bits;  ///< At least `chunk_bits`, and below 64 if packed.

  RUNNEL_FN void store(Count i, Count piece, Key key) const {
    if (pieces != nullptr) pieces[i] = piece;
    keys[i] = pieces != nullptr ? key - base : (piece << key_bits) | (key - base);
  }
  [[nodiscard]] RUNNEL_FN Count piece(Count i) const {
    return pieces != nullptr ? pieces[i] : keys[i] >> key_bits;
  }
  [[nodiscard]] RUNNEL_FN Key key(Count i) const {
    return base + (pieces != nullptr ? keys[i] : keys[i] & bits_below(key_bits));
  }
};

/// Runs in no order. Their ends are sorted apart, which leaves their union as it is. If all are
/// single points, `lasts` is `firsts`.
struct RunList {
  KeyList firsts, lasts;
  Count* size;  ///< Counts on past the capacity.
  Count capacity;
  Count ignored_piece;  ///< The number of pieces. Runs that are given this piece are dropped later.

  /// The most places that a launch which gives a run for each slot leaves unused.
  static constexpr Count slack = 128;

  RUNNEL_FN void store(Count i, Count piece, Run run) const {
    if (i >= capacity) return;
    firsts.store(i, piece, run.first);
    if (lasts.keys != firsts.keys) lasts.store(i, piece, run.last);
  }

  /// Fills a place with a run that is dropped later.
  RUNNEL_FN void skip(Count i) const { store(i, ignored_piece, {firsts.base, firsts.base}); }

  /// Takes a block of places at a time, since all writers queue for one counter.
  template <unsigned Width>
  class Writer {
   public:
    RUNNEL_FN explicit Writer(const RunList& list) : list_(list) {}

    RUNNEL_FN void add(Count piece, Run run) {
      if (piece == piece_ && run.first == run_.first && run.last == run_.last) return;
      piece_ = piece;
      run_ = run;
      if (next_ % block == 0) next_ = take_next<block>(list_.size);
      list_.store(next_++, piece, run);
    }

    RUNNEL_FN void finish() {
      while (next_ % block != 0) list_.skip(next_++);
    }

   private:
    static constexpr unsigned block = Width == 1 ? 32 : 4;

    const RunList& list_;
    Count next_ = 0, piece_ = none;
    Run run_{};
  };
};

}  // namespace runnel::detail
