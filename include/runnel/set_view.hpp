#pragma once

#include "runnel/config.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/detail/set_table.hpp"
#include "runnel/geometry.hpp"
#include "runnel/view.hpp"

namespace runnel {

template <int N>
class IndexSpace;

/// What a body captures, by value, to ask about an index space on any device. It follows the rules
/// of View, and keeps its data alive.
template <int N = 1>
class SetView {
 public:
  /// A view of the empty set.
  SetView() { frame_.extents[0] = 0; }

  /// How many of the set's points precede this one, or -1 if the set lacks it.
  [[nodiscard]] RUNNEL_FN Index rank(Point<N> point) const {
    const detail::Place place = detail::widen<N>(point);
    if (!frame_.holds(place)) return -1;
    if (entries_ == 0) return static_cast<Index>(frame_.key(place));
    const auto* entries = reinterpret_cast<const detail::Entry*>(words_.data());
    const auto* payload = reinterpret_cast<const detail::Word*>(entries + entries_ + 1);
    return detail::TableView{entries, payload, entries_, first_word_}.rank(frame_.key(place));
  }
  [[nodiscard]] RUNNEL_FN bool contains(Point<N> point) const { return rank(point) >= 0; }

 private:
  friend class IndexSpace<N>;

  explicit SetView(const detail::SetCopy& copy)
      : words_(copy.words.read()),
        entries_(copy.entries),
        first_word_(copy.first_word),
        frame_(copy.frame) {}

  View<const detail::Word> words_;
  detail::Count entries_ = 0, first_word_ = 0;
  detail::Frame frame_;
};

}  // namespace runnel
