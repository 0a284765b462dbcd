// A row of any size travels in cells of a fixed one. So a call cuts its rows into columns, and
// sends those that fit in a cell together as one round of messages.
#include "halo/list_exchange.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/polling_thread.hpp"
#include "core/process.hpp"
#include "halo/row_packing.hpp"
#include "queue/conditions.hpp"
#include "queue/copy_in.hpp"

namespace runnel::detail {
namespace {

constexpr std::size_t list_cell_bytes = 64;

Index count_runs(const RankLists& lists) {
  return lists.starts.size() > 0 ? lists.rows.size() : lists.size();
}

ListedRuns listed_runs(const RankLists& lists, int rank) {
  const auto found = std::ranges::find(lists.segments, rank, &RankSegment::rank);
  const RankSegment own = found == lists.segments.end() ? RankSegment{} : *found;
  return {lists.rows.read(), lists.starts.read(),
          lists.starts.size() > 0 ? lists.own_runs : Stretch{own.first, own.length}, own.length};
}

std::vector<RankSegment> without_own(const RankLists& lists, int rank) {
  RankLists others;
  for (const RankSegment& each : lists.segments) {
    if (each.rank != rank) others.add(each.rank, each.length);
  }
  return others.segments;
}

/// How far a call has come through its operands.
struct Cursor {
  std::size_t operand = 0, offset = 0;
};

}  // namespace

class ListExchange::Round {
 public:
  struct Call {
    ExchangeKind kind;
    std::span<const Operand> operands;
    std::string_view name;
    bool has_meanwhile;
    std::uint64_t number;
  };

  /// Takes as many columns as fit, and moves the cursor past them.
  Round(ListExchange& plan, const Call& call, Cursor& next)
      : plan_(plan),
        call_(call),
        first_(next.operand),
        is_back_(call.kind == ExchangeKind::return_trip) {
    while (next.operand < call.operands.size() && columns_.count < std::ssize(columns_.each)) {
      const RawRows& rows = call.operands[next.operand].from;
      const std::size_t room = list_cell_bytes - columns_.cell_bytes;
      const std::size_t left = rows.row_bytes - next.offset;
      if (left > room && columns_.cell_bytes > 0) break;
      Column& column = columns_.each[columns_.count++];
      column.row_bytes = static_cast<Index>(rows.row_bytes);
      column.offset = static_cast<Index>(next.offset);
      column.bytes = static_cast<Index>(std::min(left, room));
      column.cell_offset = columns_.cell_bytes;
      column.alignment = static_cast<Index>(rows.alignment);
      columns_.cell_bytes += words_for(column.bytes) * Index{sizeof(CellWord)};
      next = left > room ? Cursor{next.operand, next.offset + room} : Cursor{next.operand + 1};
      if (left > room) break;
    }
  }
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() {
    const Guard lock(plan_.mutex_);
    plan_.idle_buffers_.splice(plan_.idle_buffers_.begin(), taken_);
  }

  /// Returns the event of the arrival.
  Event send(const Events& after) {
    if (!plan_.transport_) return arrived_ = when_all(after);
    Buffers& buffers = take_buffers();
    const PackRows pack{bound(true, false), sent(), buffers.messages.send_buffer};
    const Index runs = count_runs(plan_.lists_[is_back_ ? 1 : 0]) - pack.sent.own.length;
    packed_ = launch(runs, pack, joined(after, buffers.send_buffer_free));
    std::array<HaloTransport::Quantity, HaloTransport::most_quantities> quantities{};
    for (Index i = 0; i < columns_.count; ++i) {
      const RawRows& rows = call_.operands[first_ + i].from;
      quantities[i] = {rows.type, rows.row_bytes};
    }
    const HaloTransport::RoundEvents ends = plan_.transport_->submit(
        {.direction = is_back_ ? Direction::to_owners : Direction::to_ghosts,
         .kind = call_.kind,
         .call = call_.number,
         .quantities_in_call = call_.operands.size(),
         .quantities = std::span(quantities).first(columns_.count),
         .cell_bytes = static_cast<std::size_t>(columns_.cell_bytes),
         .message_buffers = buffers.messages,
         .packed = {&packed_, 1},
         .unpacked = {&buffers.unpacked, 1},
         .name = call_.name});
    buffers.send_buffer_free = ends.sent;
    return arrived_ = ends.arrived;
  }

  Event receive(Event earlier_round) {
    const RankLists& lists = plan_.lists_[is_back_ ? 0 : 1];
    const ListedRuns received = listed_runs(lists, plan_.rank_);
    const bool has_own = received.own.length > 0;
    const std::byte* const buffer =
        taken_.empty() ? nullptr : taken_.front().messages.receive_buffer;
    UnpackRows unpack{bound(has_own, true), has_own ? sent() : ListedRuns{}, received, buffer};
    Event end = earlier_round;
    if (lists.stretches.empty() || !has_whole_rows()) {
      end = launch(count_runs(lists), unpack, {arrived_, end});
    } else {
      unpack.first_run = received.own.first;  // These need not wait for the messages.
      if (has_own) end = launch(received.own.length, unpack, {packed_, end});
      end = copy_stretches(lists.stretches, buffer, end);
    }
    if (!taken_.empty()) taken_.front().unpacked = end;
    return end;
  }

 private:
  template <class Body>
  Event launch(Index runs, const Body& body, const Events& after) const {
    // Unpacking after `meanwhile` is on no message's way, and would only hold the program up.
    const OwnLoops own(!call_.has_meanwhile && plan_.transport_ &&
                       plan_.transport_->needs_this_thread());
    const LaunchOptions options{call_.name, after};
    if (is_host(plan_.queue_.device())) return launch_in_blocks(plan_.queue_, runs, body, options);
    return launch_rows(plan_.queue_, runs, body, options);
  }

  /// Whether the cells lie in a buffer as the rows do in an array.
  [[nodiscard]] bool has_whole_rows() const {
    const Index row_bytes = columns_.each[0].row_bytes;
    return columns_.count == 1 && row_bytes > 0 && row_bytes == columns_.cell_bytes;
  }

  Event copy_stretches(std::span<const Stretch> stretches, const std::byte* cells,
                       Event end) const {
    const RawArray& to = call_.operands[first_].to;
    const Index rows = to.size() * static_cast<Index>(to.element_bytes()) / columns_.cell_bytes;
    for (const auto [first, length] : stretches) {
      end = copy_in(plan_.queue_, to.slice(first, first + length, rows), cells,
                    {call_.name, {arrived_, end}});
      cells += length * columns_.cell_bytes;
    }
    return end;
  }

  [[nodiscard]] ListedRuns sent() const {
    return listed_runs(plan_.lists_[is_back_ ? 1 : 0], plan_.rank_);
  }

  [[nodiscard]] Columns bound(bool reads, bool writes) const {
    Columns columns = columns_;
    for (Index i = 0; i < columns.count; ++i) {
      Column& column = columns.each[i];
      const Operand& operand = call_.operands[first_ + i];
      const bool keeps = call_.kind == ExchangeKind::update || column.offset > 0;
      if (reads) column.from = operand.from.array.view(Access::read);
      if (writes) column.to = operand.to.view(keeps ? Access::write : Access::overwrite);
    }
    return columns;
  }

  Buffers& take_buffers() {
    {
      const Guard lock(plan_.mutex_);
      std::list<Buffers>& idle = plan_.idle_buffers_;
      if (!idle.empty()) taken_.splice(taken_.end(), idle, idle.begin());
    }
    if (taken_.empty()) taken_.push_back({plan_.transport_->make_buffers()});
    return taken_.front();
  }

  ListExchange& plan_;
  const Call& call_;
  const std::size_t first_;  ///< The operand of the first column. Each other has the next.
  const bool is_back_;
  Columns columns_;
  std::list<Buffers> taken_;
  Event packed_, arrived_;
};

ListExchange::ListExchange(const Queue& queue, int rank, RankLists sent, RankLists received,
                           std::shared_ptr<HaloTransport> transport, std::string name)
    : queue_(queue),
      rank_(rank),
      lists_{std::move(sent), std::move(received)},
      name_(std::move(name)) {
  const MessageLayout out{without_own(lists_[0], rank), without_own(lists_[1], rank)};
  if (out.sends.empty() && out.receives.empty()) return;
  transport->open(out, {out.receives, out.sends}, list_cell_bytes, {&queue_, 1});
  transport_ = std::move(transport);
}

ListExchange::~ListExchange() {
  if (!transport_) return;
  if (is_forked_child()) {
    std::construct_at(&transport_);  // Leaks it, since its end would call MPI.
    return;
  }
  std::vector<Event> unpacked;
  for (const Buffers& buffers : idle_buffers_) unpacked.push_back(buffers.unpacked);
  transport_->close(unpacked);
}

Event ListExchange::run(ExchangeKind kind, std::span<const Operand> operands,
                        const LaunchOptions& options, const std::function<void()>& check,
                        const std::function<void()>& meanwhile) {
  Event end;
  std::exception_ptr users_failure;
  try {
    refuse_condition("an exchange", options);
    check();
    Round::Call call{kind, operands, options.name.empty() ? name_ : options.name, bool(meanwhile)};
    {
      const Guard lock(mutex_);
      call.number = ++calls_;
    }
    std::list<Round> under_way;
    Cursor next;
    Event arrived;
    do {
      arrived = under_way.emplace_back(*this, call, next).send(options.after);
      if (meanwhile) continue;
      end = under_way.back().receive(end);
      under_way.pop_back();  // The next round takes its buffers.
    } while (next.operand < operands.size());
    if (meanwhile) {
      if (transport_) transport_->post(arrived);
      try {
        meanwhile();
      } catch (...) {
        users_failure = std::current_exception();  // The other ranks have all that they need.
      }
    }
    for (Round& round : under_way) end = round.receive(end);
    if (transport_) transport_->post(end);
  } catch (...) {
    if (transport_) transport_->abandon(std::current_exception());
    throw;
  }
  if (users_failure) std::rethrow_exception(users_failure);
  return end;
}

}  // namespace runnel::detail
