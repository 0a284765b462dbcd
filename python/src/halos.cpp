#include "src/parts.hpp"

namespace runnel::python {
namespace {

/// What a piece and a group have in common.
template <class Part>
nb::tuple numbering_of(const Part& part) {
  return nb::make_tuple(part.owned_count, block_of(part.points), block_of(part.offsets),
                        block_of(part.indices), block_of(part.interior_rows),
                        block_of(part.boundary_rows));
}

/// The arrays have one type.
Event exchange(const HaloPlan& plan, const std::vector<const Block*>& blocks, bool accumulates) {
  const int type = blocks.empty() ? f64 : blocks[0]->type;
  return with_storage(type, [&]<class T>(T) {
    std::vector<Array<T, 2>> arrays;
    arrays.reserve(blocks.size());
    for (const Block* block : blocks) arrays.push_back(block->as_rows<T>());
    return accumulates ? plan.accumulate(arrays) : plan.update(arrays);
  });
}

}  // namespace

void bind_halos(nb::module_& module) {
  nb::class_<HaloPlan>(module, "Plan")
      .def("exchange", &exchange, Unlocks())
      .def("pieces",
           [](const HaloPlan& plan) {
             nb::list pieces;
             for (const HaloPiece& piece : plan.pieces()) {
               pieces.append(nb::make_tuple(
                   numbering_of(piece), piece.id, RawSets(detail::SetAccess::raw(piece.owned)),
                   RawSets(detail::SetAccess::raw(piece.ghosts)), piece.receives.neighbors));
             }
             return pieces;
           })
      .def("group", [](const HaloPlan& plan) {
        const std::span<const HaloGroup> groups = (Waiting(), plan.groups());
        return groups.empty() ? nb::none() : nb::object(numbering_of(groups[0]));
      });
  nb::class_<HaloOptions>(module, "PlanOptions")
      .def("__init__", [](HaloOptions* self, const Queue& queue, std::size_t bytes, int layers) {
        new (self) HaloOptions{.queues = {queue}, .bytes_per_point = bytes, .layers = layers};
      });
  module.def(
      "make_plan",
      [](const RawSets& owned, const Rows& relation, const RawSets* sources,
         const HaloOptions& options) {
        if (sources == nullptr) return HaloPlan(partition_of(owned), relation.typed(), options);
        return HaloPlan(partition_of(owned), relation.typed(), partition_of(*sources), options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), Waits());
}

}  // namespace runnel::python
