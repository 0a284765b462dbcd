#include "index/table_writer.hpp"

#include <algorithm>

#include "index/encoding.hpp"

namespace runnel::detail {
namespace {

template <class Source>
void encode_bitmap(const Source& source, Word* zeroed) {
  source([&](unsigned first, unsigned last) {
    for (Key word = first / 64; word <= last / 64; ++word) {
      zeroed[word] |= bits_between(word, first, last);
    }
  });
  auto* before_block = reinterpret_cast<Half*>(zeroed + chunk_words);
  unsigned before = 0;
  for (unsigned word = 0; word < chunk_words; ++word) {
    if (word % block_words == 0) *before_block++ = static_cast<std::uint16_t>(before);
    before += count_bits(zeroed[word]);
  }
}

}  // namespace

void TableWriter::add(Count piece, Run run) {
  while (true) {
    const Key chunk = run.first >> chunk_bits;
    if (!open_.empty() && (piece != piece_ || chunk != open_[0].first >> chunk_bits)) close_chunk();
    piece_ = piece;
    const Count whole = run.first % chunk_keys == 0 ? (run.last - run.first + 1) >> chunk_bits : 0;
    Key last = std::min(run.last, run.first | (chunk_keys - 1));
    if (whole > 0) {
      entries_.push_back(Tally{chunk_keys, 1}.entry(piece, chunk, points_, payload_.size()));
      points_ += whole << chunk_bits;
      last = run.first + (whole << chunk_bits) - 1;
    } else {
      open_.push_back({run.first, last});
    }
    if (last == run.last) return;
    run.first = last + 1;
  }
}

void TableWriter::close_chunk() {
  const auto source = [&](const auto& visit) {
    for (const Run& run : open_) visit(run.first % chunk_keys, run.last % chunk_keys);
  };
  const Tally tally = tally_runs(source);
  const Count word = payload_.size();
  entries_.push_back(tally.entry(piece_, open_[0].first >> chunk_bits, points_, word));
  points_ += tally.points;
  payload_.resize(word + tally.words());
  if (tally.encoding() == Encoding::bitmap) {
    encode_bitmap(source, &payload_[word]);
  } else if (tally.encoding() != Encoding::full) {
    encode_list(source, tally, &payload_[word]);
  }
  open_.clear();
}

std::shared_ptr<Table> TableWriter::finish(const Frame& frame, Count pieces) {
  if (!open_.empty()) close_chunk();
  const TableSize size{entries_.size(), payload_.size()};
  entries_.push_back(Tally{}.entry(0, 0, points_, size.words));
  auto table =
      std::make_shared<Table>(frame, size, Buffer(Device{}, size.bytes(), "an index space"));
  std::copy(entries_.begin(), entries_.end(), table->entries());
  std::copy(payload_.begin(), payload_.end(), table->payload());

  const TableView view = table->view(Device{});
  table->make_directory(pieces, [&](PieceStart* starts) {
    for (Count piece = 0; piece <= pieces; ++piece) starts[piece] = find_piece(view, piece);
  });
  return table;
}

}  // namespace runnel::detail
