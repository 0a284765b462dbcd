// A set as bytes: a header, and then its boxes, or its table's entries and payload.

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/errors.hpp"
#include "index/encoding.hpp"
#include "index/state.hpp"
#include "index/table_writer.hpp"

namespace runnel::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::uint32_t set_magic = 0x534c4e52;  // "RNLS"
constexpr std::uint32_t set_version = 1;

struct Header {
  std::uint32_t magic, version, dimensions, is_table;
  Count records;  ///< Boxes, or entries with the closing one.
  Count words;
  Region frame;
};

[[noreturn]] void refuse(std::string_view cause) {
  throw_error(ErrorCode::invalid_argument, "from_bytes: {}", cause);
}

template <class T>
void put(std::vector<std::byte>& bytes, const T* values, std::size_t count) {
  const std::size_t start = bytes.size();
  bytes.resize(start + count * sizeof(T));
  std::ranges::copy(std::as_bytes(std::span(values, count)), bytes.data() + start);
}

template <class T>
std::vector<T> take(std::span<const std::byte>& bytes, Count count) {
  if (count > bytes.size() / sizeof(T)) refuse("the bytes end too soon");
  std::vector<T> values(count);
  if (count > 0) std::memcpy(values.data(), bytes.data(), count * sizeof(T));
  bytes = bytes.subspan(count * sizeof(T));
  return values;
}

void check_region(int dimensions, const Region& region) {
  for (int axis = 0; axis < max_axes - dimensions; ++axis) {
    if (region.begin[axis] != 0 || region.end[axis] != 1) refuse("a box has too many dimensions");
  }
  if (is_empty(region)) refuse("a box is empty");
}

void sort_along(int axis, std::vector<Region>& boxes) {
  std::sort(boxes.begin(), boxes.end(),
            [axis](const Region& a, const Region& b) { return a.begin[axis] < b.begin[axis]; });
}

/// The boxes after `box`, in a list sorted along the axis, whose extents along it meet its own.
std::span<const Region> rivals(int axis, std::span<const Region> sorted, std::size_t box) {
  const auto later = sorted.subspan(box + 1);
  const auto meets = [&](const Region& other) { return other.begin[axis] < sorted[box].end[axis]; };
  return {later.begin(), std::partition_point(later.begin(), later.end(), meets)};
}

/// Sweeps along the axis that leaves the fewest pairs to compare.
bool any_overlap(int dimensions, std::vector<Region> boxes) {
  std::pair<Count, int> best{~Count{0}, 0};
  for (int axis = max_axes - dimensions; axis < max_axes; ++axis) {
    sort_along(axis, boxes);
    Count pairs = 0;
    for (std::size_t i = 0; i < boxes.size(); ++i) pairs += rivals(axis, boxes, i).size();
    best = std::min(best, {pairs, axis});
  }
  sort_along(best.second, boxes);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    for (const Region& rival : rivals(best.second, boxes, i)) {
      if (!is_empty(overlap(boxes[i], rival))) return true;
    }
  }
  return false;
}

/// They stay boxes however many they are: a table of them would cost memory for each of their rows,
/// which the number of bytes does not bound.
Sets read_boxes(int dimensions, const std::vector<Region>& boxes) {
  for (const Region& box : boxes) check_region(dimensions, box);
  BoxList list;
  list.add_piece(boxes);
  Sets sets = Sets::of_boxes(dimensions, std::move(list));
  check_bounds("from_bytes", dimensions, sets.hull());
  if (any_overlap(dimensions, boxes)) refuse("two boxes overlap");
  return sets;
}

/// Whether an entry's payload is as long as its encoding needs, so that it is safe to decode.
bool fits_payload(const Chunk& chunk, Count words) {
  if (chunk.points == 0) return false;
  if (chunk.encoding == Encoding::full) return words == 0 && chunk.points % chunk_keys == 0;
  if (chunk.points >= chunk_keys) return false;
  const Tally tally{static_cast<std::uint32_t>(chunk.points), chunk.runs};
  if (chunk.encoding == Encoding::offsets) return words == tally.offset_words();
  if (chunk.encoding == Encoding::runs) return words == tally.run_words();
  return chunk.encoding == Encoding::bitmap && words == bitmap_words;
}

/// Decodes every run and writes the table afresh, so nothing that was read is trusted later.
Sets read_table(int dimensions, const Header& header, const std::vector<Entry>& entries,
                const std::vector<Word>& payload) {
  check_region(dimensions, header.frame);
  if (dimensions > 1) check_bounds("from_bytes", dimensions, header.frame);
  if (entries.empty() || entries[0].word != 0 || entries.back().word != payload.size()) {
    refuse("the entries do not match the payload");
  }
  const Frame frame = set_frame(dimensions, header.frame);
  const Key last_key = volume(region_of(frame)) - 1;
  const TableView view{entries.data(), payload.data(), entries.size() - 1};
  TableWriter writer;
  Key next = 0;
  for (Count i = 0; i < view.size; ++i) {
    const Count end = entries[i + 1].word;
    if (end < entries[i].word || end > payload.size() ||
        entries[i].chunk > last_key >> chunk_bits ||
        !fits_payload(view.chunk(i), end - entries[i].word)) {
      refuse(fmt::format("entry {} is malformed", i));
    }
    const Chunk chunk = view.chunk(i);
    const Key base = view.first_key(i);
    Count points = 0;
    chunk.each_run([&](Key first, Key last) {
      if (last < first || last > last_key - base || base + first < next ||
          (last >= chunk_keys && chunk.encoding != Encoding::full)) {
        refuse(fmt::format("the points of entry {} are out of order or out of range", i));
      }
      writer.add(0, {base + first, base + last});
      next = base + last + 1;
      points += last - first + 1;
    });
    if (points != chunk.points) refuse(fmt::format("entry {} has the wrong number of points", i));
  }
  Sets sets = Sets::of_table(dimensions, writer.finish(frame, 1));
  check_bounds("from_bytes", dimensions, sets.hull());
  return sets;
}

}  // namespace

std::vector<std::byte> set_bytes(const RawSets& set) {
  const Sets value = await_value(set);
  Header header{set_magic, set_version, static_cast<std::uint32_t>(value.dimensions)};
  std::vector<std::byte> bytes;
  if (!value.table) {
    header.records = value.regions(0).size();
    put(bytes, &header, 1);
    put(bytes, value.regions(0).data(), header.records);
    return bytes;
  }
  const TableView view = value.view(Device{});
  const PieceStart& start = value.start(0);
  header.is_table = 1;
  header.records = view.size + 1;
  header.words = value.size().words;
  header.frame = region_of(value.table->frame());
  put(bytes, &header, 1);
  for (Count i = 0; i <= view.size; ++i) {
    Entry entry = i < view.size ? view.entries[i] : Entry{};
    entry.rank = view.points_before(i);
    entry.word = view.entries[i].word - start.word;
    entry.piece = 0;
    put(bytes, &entry, 1);
  }
  put(bytes, view.payload + start.word, header.words);
  return bytes;
}

RawSets set_of_bytes(int dimensions, std::span<const std::byte> bytes) {
  const Header header = take<Header>(bytes, 1)[0];
  if (header.magic != set_magic || header.is_table > 1) refuse("these bytes are not a set");
  if (header.version != set_version) {
    refuse(fmt::format("the format has version {}, and this library reads version {}",
                       header.version, set_version));
  }
  if (header.dimensions != static_cast<std::uint32_t>(dimensions)) {
    refuse(fmt::format("the set has {} dimensions, not {}", header.dimensions, dimensions));
  }
  const auto regions = take<Region>(bytes, header.is_table != 0 ? 0 : header.records);
  const auto entries = take<Entry>(bytes, header.is_table != 0 ? header.records : 0);
  const auto payload = take<Word>(bytes, header.is_table != 0 ? header.words : 0);
  if (!bytes.empty()) refuse(fmt::format("{} bytes follow the set", bytes.size()));
  if (header.is_table != 0) return given_sets(read_table(dimensions, header, entries, payload));
  return given_sets(read_boxes(dimensions, regions));
}

}  // namespace runnel::detail
