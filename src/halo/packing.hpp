// The loop bodies of an exchange. They know the size of an element but not its type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "halo/routes.hpp"
#include "runnel/halo.hpp"

namespace runnel::detail {

/// `events` and one more. It allocates only if they are too many for an Events to hold inline.
inline Events joined(const Events& events, Event more) {
  if (events.size() == 0) return more;
  const Event* const some = events.begin();
  if (events.size() > 3) return {when_all(events), more};
  return {some[0], some[events.size() / 2], some[events.size() - 1], more};
}

/// An element of eight bytes, whatever its type.
using AnyWord [[gnu::may_alias]] = std::uint64_t;

/// The address of a message buffer, or null. A queue launches a body at once if it finds a plain
/// pointer in it, since the program could watch that memory without Runnel. These buffers are read
/// only after an event, so the address is kept inverted, and the kernels can join a batch.
template <class T>
class MessagePointer {
 public:
  MessagePointer(T* address) : inverted_(~reinterpret_cast<std::uintptr_t>(address)) {}

  [[nodiscard]] RUNNEL_FN T* get() const {
    return reinterpret_cast<T*>(~inverted_);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  std::uintptr_t inverted_;
};

/// A part of one array, and its place in a cell.
struct PackedField {
  [[nodiscard]] RUNNEL_FN std::byte* values(Index point) const {
    return static_cast<std::byte*>(view.data) + point * bytes;
  }

  RawView view;
  std::int32_t bytes = 0;  ///< For each point; 0 if this field is unused.
  std::int32_t first_word = 0;
  std::int32_t alignment = 0;
  std::int32_t sum = 0;  ///< A HaloSum, widened so that a body has no padding.
};

/// The arrays that travel together.
struct PackedFields {
  static constexpr int capacity = HaloTransport::most_quantities;

  PackedField fields[capacity];
  Index cell_words = 0;
};

template <class Unit>
RUNNEL_FN void copy_units(void* to, const void* from, int bytes) {
  for (int done = 0; done < bytes; done += sizeof(Unit)) {
#ifdef RUNNEL_ON_GPU
    // On a GPU, memcpy would go byte by byte.
    *reinterpret_cast<Unit*>(static_cast<char*>(to) + done) =
        *reinterpret_cast<const Unit*>(static_cast<const char*>(from) + done);
#else
    std::memcpy(static_cast<char*>(to) + done, static_cast<const char*>(from) + done, sizeof(Unit));
#endif
  }
}

/// The field says how many `bytes` there are, and their `alignment`.
template <class Field>
RUNNEL_FN void copy_point(void* to, const void* from, const Field& field) {
  if (field.alignment >= 8) {
    copy_units<std::uint64_t>(to, from, field.bytes);
  } else if (field.alignment == 4) {
    copy_units<std::uint32_t>(to, from, field.bytes);
  } else {
    copy_units<std::uint8_t>(to, from, field.bytes);
  }
}

/// Finds the cells of a CellList.
template <class Word>
struct Cells {
  [[nodiscard]] RUNNEL_FN Word* at(Index i, Index cell_words) const {
    const Index cell = listed.size() == 0 ? first + i : listed[i];
    return cell < first_remote_cell ? site_buffer.data() + (cell - site_buffer_start) * cell_words
                                    : remote.get() + (cell - first_remote_cell) * cell_words;
  }

  View<const Index> listed;
  Index first;
  View<Word> site_buffer;
  Index site_buffer_start;  ///< The cell at which the view begins.
  MessagePointer<Word> remote;
};

/// Packs the listed points, or all points in order if there is no list.
struct Pack {
  RUNNEL_FN void operator()(Index i) const {
    const Index point = points.size() == 0 ? i : points[i];
    CellWord* const cell = cells.at(i, from.cell_words);
    for (const PackedField& field : from.fields) {
      if (field.bytes == 0) return;
      copy_point(cell + field.first_word, field.values(point), field);
    }
  }

  PackedFields from;
  View<const LocalIndex> points;
  Cells<CellWord> cells;
};

struct GatherForLink {
  RUNNEL_FN void operator()(Index word) const {
    link_buffer[word] = site_buffer[cells[word / cell_words] * cell_words + word % cell_words];
  }

  View<const CellWord> site_buffer;
  View<const Index> cells;
  View<CellWord> link_buffer;
  Index cell_words;
};

struct Unpack {
  RUNNEL_FN void operator()(Index ghost) const {
    const CellWord* const cell = cells.at(ghost, to.cell_words);
    for (const PackedField& field : to.fields) {
      if (field.bytes == 0) return;
      copy_point(field.values(ghost), cell + field.first_word, field);
    }
  }

  PackedFields to;
  Cells<const CellWord> cells;
};

/// Consecutive cells of one word: in the send buffer or the receive buffer, or else in the view.
template <class Word>
struct WordRun {
  RUNNEL_FN Word& operator[](Index i) const {
    return (remote.get() != nullptr ? remote.get() : site_buffer.data())[i];
  }

  View<Word> site_buffer;
  MessagePointer<Word> remote;
};

/// Pack and Unpack for the commonest exchange, of one word for each point, in consecutive cells.
struct PackWords {
  RUNNEL_FN void operator()(Index i) const {
    const Index point = points.size() == 0 ? i : points[i];
    cells[i] = static_cast<const AnyWord*>(from.data)[point];
  }

  RawView from;
  View<const LocalIndex> points;
  WordRun<CellWord> cells;
};

struct UnpackWords {
  RUNNEL_FN void operator()(Index ghost) const {
    static_cast<AnyWord*>(to.data)[ghost] = cells[ghost];
  }

  RawView to;
  WordRun<const CellWord> cells;
};

/// A whole update within one array, with no cells between.
struct FillGhost {
  RUNNEL_FN void operator()(Index ghost) const {
    const Index owner = owners[ghost];
    for (int i = 0; i < PackedFields::capacity; ++i) {
      if (to.fields[i].bytes == 0) return;
      copy_point(to.fields[i].values(ghost), from.fields[i].values(owner), to.fields[i]);
    }
  }

  PackedFields from, to;
  View<const LocalIndex> owners;
};

/// The same for one word for each point.
struct FillGhostWord {
  RUNNEL_FN void operator()(Index ghost) const {
    static_cast<AnyWord*>(to.data)[ghost] = static_cast<const AnyWord*>(from.data)[owners[ghost]];
  }

  RawView from, to;
  View<const LocalIndex> owners;
};

/// Does what a loop of Pack, Unpack, FillGhost, PackRows or UnpackRows does, a block of rows and
/// one array at a time, which suits a CPU. The queue is the host's, and any Cells are consecutive.
template <class Body>
Event launch_in_blocks(const Queue& queue, Index rows, const Body& body,
                       const LaunchOptions& options);

struct AddUp {
  RUNNEL_FN void operator()(Index shared) const {
    for (const PackedField& field : to.fields) {
      const auto sum = static_cast<HaloSum>(field.sum);
      if (sum == HaloSum::float64) add<double>(field, shared);
      if (sum == HaloSum::float32) add<float>(field, shared);
      // Unsigned addition gives the same bits as signed, and wraps.
      if (sum == HaloSum::integer64) add<std::uint64_t>(field, shared);
      if (sum == HaloSum::integer32) add<std::uint32_t>(field, shared);
    }
  }

  template <class Number>
  RUNNEL_FN void add(const PackedField& field, Index shared) const {
    const Index begin = starts[shared] - starts[0];
    const Index end = starts[shared + 1] - starts[0];
    for (int at = 0; at < field.bytes; at += sizeof(Number)) {
      std::byte* const target = field.values(targets[shared]) + at;
      Number total = load<Number>(target);
      for (Index term = begin; term < end; ++term) {
        const CellWord* const words = cells.at(term, to.cell_words) + field.first_word;
        total += load<Number>(reinterpret_cast<const std::byte*>(words) + at);
      }
      copy_units<Number>(target, &total, sizeof(Number));
    }
  }

  template <class Number>
  RUNNEL_FN static Number load(const void* from) {
    Number value;
    copy_units<Number>(&value, from, sizeof(Number));
    return value;
  }

  PackedFields to;
  Cells<const CellWord> cells;
  View<const Index> starts;
  View<const LocalIndex> targets;
};

/// Copies an array's elements to plain memory, or from it.
struct Restage {
  RUNNEL_FN void operator()(Index i) const {
    std::byte* const staged = staging.get() + i * field.bytes;
    copy_point(outward != 0 ? staged : field.values(i), outward != 0 ? field.values(i) : staged,
               field);
  }

  PackedField field;
  MessagePointer<std::byte> staging;
  Index outward;
};

struct EmptyBody {
  RUNNEL_FN void operator()() const {}
};

}  // namespace runnel::detail
