// The extension `_mpi`, which alone links MPI. No signal ends its calls, since the other ranks
// would be left in them.
#include "runnel/mpi.hpp"
#include "src/values.hpp"

namespace runnel::python {
namespace {

using Ranks = const mpi::Communicator&;

Event all_reduce(Ranks ranks, const Queue& queue, const Block& block, int operation) {
  return with_storage(block.type, [&]<class T>(T) {
    const Array<T> array = block.as_list<T>();
    if (operation == 0) return mpi::all_reduce(ranks, queue, array, Sum{});
    if (operation == 1) return mpi::all_reduce(ranks, queue, array, Min{});
    return mpi::all_reduce(ranks, queue, array, Max{});
  });
}

Block move_block(const mpi::Migration& plan, const Block& block, bool goes_back) {
  return with_storage(block.type, [&]<class T>(T) {
    const Array<T, 2> moved = goes_back ? plan.back(block.as_rows<T>()) : plan(block.as_rows<T>());
    return Block{nullptr, detail::raw(moved), block.type, moved.extent(0), block.row_length};
  });
}

void bind_partitioning(nb::class_<mpi::Communicator>& communicator) {
  using Where = const PartitionOptions&;
  using Sets = const RawSets&;
  communicator
      .def(
          "by_field",
          [](Ranks ranks, Sets space, const Rows& colors, Index count, Where where) {
            return detail::by_field_across(ranks, space, colors.raw, count, where);
          },
          Unlocks())
      .def(
          "image",
          [](Ranks ranks, const Rows& relation, Sets sources, Sets within, Where where) {
            return detail::image_across(ranks, relation.raw, sources, within, nullptr, where);
          },
          Unlocks())
      .def(
          "preimage",
          [](Ranks ranks, const Rows& relation, Sets targets, Sets within, Where where) {
            return detail::preimage_across(ranks, relation.raw, targets, within, where);
          },
          Unlocks())
      .def(
          "make_disjoint",
          [](Ranks ranks, Sets sets) -> RawSets {
            return detail::SetAccess::raw(mpi::make_disjoint(ranks, partition_of(sets)));
          },
          Unlocks())
      .def(
          "color_points",
          [](Ranks ranks, const Block& places, Index pieces, const Choices& choices) {
            return block_of(color_points_across(ranks, places.numbers(), pieces, choices.options));
          },
          Unlocks())
      .def(
          "color_graph",
          [](Ranks ranks, const Rows& graph, Index pieces, const Choices& choices) {
            return block_of(mpi::color_by_graph(ranks, graph.typed(), pieces, choices.options));
          },
          Unlocks())
      .def(
          "measure",
          [](Ranks ranks, const Rows& graph, const Block& colors, Index pieces,
             const Choices& choices) {
            return as_tuple(mpi::measure_partition(ranks, graph.typed(), colors.as_list<int>(),
                                                   pieces, choices.options));
          },
          Unlocks())
      .def(
          "make_plan",
          [](Ranks ranks, Sets owned, const Rows& relation, const RawSets* sources,
             const HaloOptions& options) {
            const Partition<> own = partition_of(owned);
            if (sources == nullptr) return make_halo_plan(ranks, own, relation.typed(), options);
            return make_halo_plan(ranks, own, relation.typed(), partition_of(*sources), options);
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), Unlocks());
}

}  // namespace
}  // namespace runnel::python

NB_MODULE(_mpi, module) {
  using namespace runnel;
  using namespace runnel::python;
  nb::class_<mpi::Migration>(module, "Migration").def("move", &move_block, Unlocks());
  nb::class_<mpi::Communicator> communicator(module, "Communicator");
  communicator.def("all_reduce", &all_reduce, Unlocks())
      .def(
          "migration",
          [](Ranks ranks, const Queue& queue, const Block& destinations) {
            if (destinations.type == i32)
              return mpi::Migration(ranks, queue, destinations.as_list<int>());
            return mpi::Migration(ranks, queue, destinations.as_list<Index>());
          },
          Unlocks());
  bind_partitioning(communicator);
  module.def("is_running", [] {
    int is_initialized = 0;
    MPI_Initialized(&is_initialized);
    return is_initialized != 0;
  });
  module.def(
      "make_communicator", [](MPI_Fint handle) { return mpi::Communicator(MPI_Comm_f2c(handle)); },
      Unlocks());
  module.def("rows_from", [](Index first, const Rows& rows) {
    return Rows{{rows.lenders[0], rows.lenders[1]}, detail::shift_rows(rows.raw, first)};
  });
}
