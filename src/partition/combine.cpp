// Brings the operands of a set operation into one form and one frame.

#include <algorithm>
#include <utility>

#include "index/table_writer.hpp"
#include "partition/algebra.hpp"
#include "partition/inputs.hpp"
#include "partition/merging.hpp"

namespace runnel::detail {
namespace {

Count paired_pieces(const Sets& left, const Sets& right) {
  return left.pieces == 1 ? right.pieces : left.pieces;
}

Count partner(const Sets& sets, Count piece) { return sets.pieces == 1 ? 0 : piece; }

bool is_few_boxes(const Sets& sets) {
  if (sets.table) return false;
  for (Count piece = 0; piece < sets.pieces; ++piece) {
    if (sets.regions(piece).size() > max_boxes) return false;
  }
  return true;
}

Sets combine_boxes(SetOperation operation, const Sets& left, const Sets& right) {
  BoxList list;
  std::vector<Region> boxes;
  for (Count piece = 0; piece < paired_pieces(left, right); ++piece) {
    const auto own = left.regions(partner(left, piece));
    const auto others = right.regions(partner(right, piece));
    boxes.clear();
    if (operation == SetOperation::intersect) {
      for (const Region& a : own) {
        for (const Region& b : others) boxes.push_back(overlap(a, b));
      }
    } else {
      boxes.assign(own.begin(), own.end());
      for (const Region& other : others) cut_out(boxes, other);
    }
    if (operation == SetOperation::unite) {
      boxes.insert(boxes.end(), others.begin(), others.end());
      Region bounds{};
      for (const Region& box : boxes) bounds = enclose(bounds, box);
      check_bounds("unite", left.dimensions, bounds);
    }
    list.add_piece(boxes);
  }
  return Sets::of_boxes(left.dimensions, std::move(list));
}

/// A frame that holds `region`, preferring one that spares an operand its conversion.
Frame common_frame(const Sets& left, const Sets& right, const Region& region) {
  for (const Sets* sets : {&left, &right}) {
    if (sets->table && encloses(region_of(sets->table->frame()), region)) {
      return sets->table->frame();
    }
  }
  if (left.dimensions > 1) check_bounds("a set operation", left.dimensions, region);
  return set_frame(left.dimensions, region);
}

/// The region outside which no operand matters.
Region result_region(SetOperation operation, const Sets& left, const Sets& right) {
  if (operation == SetOperation::intersect) return overlap(left.hull(), right.hull());
  if (operation == SetOperation::subtract) return left.hull();
  const Region loose = enclose(left.hull(), right.hull());
  return volume(loose) <= none >> 1 ? loose : enclose(tight_bounds(left), tight_bounds(right));
}

/// Whether boxes would give many more rows than a table has points.
bool dwarfs(const Sets& boxes, const Sets& table, const Frame& frame, const Region& region) {
  if (boxes.table || !table.table) return false;
  const Count limit = std::max<Count>(table.total_volume(), chunk_keys);
  Count rows = 0;
  for (Count piece = 0; piece < boxes.pieces; ++piece) {
    for (const Region& box : boxes.regions(piece)) {
      rows += Rows(frame, overlap(box, region)).count();
      if (rows > limit) return true;
    }
  }
  return false;
}

/// Intersects on the host, at a cost that follows the table alone.
Sets inside_boxes(const Sets& table, const Sets& boxes) {
  const Frame& frame = table.table->frame();
  const Count pieces = paired_pieces(table, boxes);
  TableWriter writer;
  for (Count piece = 0; piece < pieces; ++piece) {
    const auto windows = boxes.regions(partner(boxes, piece));
    for (const Run run : runs_in(table, partner(table, piece), frame, windows)) {
      writer.add(piece, run);
    }
  }
  return Sets::of_table(table.dimensions, writer.finish(frame, pieces));
}

Sets combine_forms(Workspace& work, SetOperation operation, const Sets& left, const Sets& right) {
  const Count pieces = paired_pieces(left, right);
  if (pieces == 0 || (is_few_boxes(left) && is_few_boxes(right))) {
    return combine_boxes(operation, left, right);
  }
  if (operation == SetOperation::intersect) {
    if (right.is_box() && encloses(right.hull(), left.hull())) return left;
    if (left.is_box() && encloses(left.hull(), right.hull())) return right;
  }
  const Region region = result_region(operation, left, right);
  const Frame frame = common_frame(left, right, region);
  if (operation != SetOperation::unite && dwarfs(right, left, frame, region)) {
    work.note_host_work("the boxes have far more rows than the other set has points");
    const Sets common = inside_boxes(left, right);
    return operation == SetOperation::intersect ? common : combine(work, operation, left, common);
  }
  if (operation == SetOperation::intersect && dwarfs(left, right, frame, region)) {
    return combine_forms(work, operation, right, left);
  }
  for (const Sets* sets : {&left, &right}) {
    if (sets->table && sets->table->frame() != frame) {
      work.note_host_work("sets with different bounds were renumbered on the host");
    }
  }
  const Sets a = tabulate(left, frame, region);
  const Sets b = tabulate(right, frame, region);
  // The left operand drives, and should not be the one that is repeated.
  const bool swapped = operation == SetOperation::intersect && a.pieces < b.pieces;
  return combine_aligned(work, operation, swapped ? b : a, swapped ? a : b);
}

}  // namespace

Sets combine_aligned(Workspace& work, SetOperation operation, const Sets& left, const Sets& right,
                     Count sibling_shift) {
  const auto fits = [&](const Sets& sets) {
    return work.may_view(*sets.table) || sets.size().bytes() <= work.available() / 4;
  };
  if (!fits(left) || !fits(right)) {
    work.note_host_work("a set that is not on the device is too large for the scratch");
    return combine_aligned(work.host(), operation, left, right, sibling_shift);
  }
  const Workspace::Scope scope(work);
  const Count pieces = paired_pieces(left, right);
  const auto paired = [&](const Sets& sets) {
    return PairedTable{
        work.may_view(*sets.table) ? sets.view(work.device()) : stage(work, sets.view(Device{})),
        sets.pieces != pieces && sibling_shift == none};
  };
  const Frame& frame = left.table->frame();
  const Pairing pairing{operation, paired(left), paired(right), pieces, sibling_shift};
  return publish(work, combine_tables(work, pairing, frame), left.dimensions, frame, pieces);
}

Sets combine(Workspace& work, SetOperation operation, const Sets& left, const Sets& right) {
  Sets result = combine_forms(work, operation, left, right);
  const auto disjoint = [&](const Sets& sets) {
    return sets.pieces == result.pieces && sets.disjoint();
  };
  result.known_disjoint = (operation != SetOperation::unite && disjoint(left)) ||
                          (operation == SetOperation::intersect && disjoint(right));
  return result;
}

Sets clip(Workspace& work, const Sets& sets, const Region& region) {
  if (encloses(region, sets.hull())) return sets;
  return combine(work, SetOperation::intersect, sets, Sets::of_region(sets.dimensions, region));
}

}  // namespace runnel::detail
