#include "runnel/partitioning.hpp"
#include "src/parts.hpp"

namespace runnel::python {
namespace {

Block points_of(const RawSets& sets) { return block_of(partition_of(sets).points()); }

void bind_queries(nb::module_& module) {
  nb::class_<RawSets>(module, "Sets")
      .def_ro("count", &RawSets::count)
      .def("piece", &detail::piece_of)
      .def("ready", &detail::ready_event)
      .def("volumes", &detail::piece_volumes, Waits())
      .def("points", &points_of, Waits())
      .def("are_disjoint", &detail::pieces_are_disjoint, Waits())
      .def("cover", &detail::pieces_cover, Waits())
      .def("equals", &detail::same_points, Waits())
      .def(
          "has",
          [](const RawSets& set, Index point) { return partition_of(set)[0].contains(point); },
          Waits())
      .def("to_bytes", [](const RawSets& set) {
        const std::vector<std::byte> bytes = (Waiting(), detail::set_bytes(set));
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("set_of_range", [](Index begin, Index end) -> RawSets {
    return detail::SetAccess::raw(IndexSpace<>(Box<>(begin, end)));
  });
  module.def(
      "set_of_points",
      [](std::uintptr_t address, std::size_t count) {
        return detail::set_of_points(1, reinterpret_cast<const void*>(address), count);
      },
      Unlocks());
  module.def("set_of_bytes", [](const nb::bytes& bytes) {
    return detail::set_of_bytes(1, std::as_bytes(std::span(bytes.c_str(), bytes.size())));
  });
  module.def(
      "list_sets", [](const std::vector<RawSets>& sets) { return detail::list_sets(1, sets); },
      Unlocks());
}

void bind_operations(nb::module_& module) {
  const nb::class_<Rows> rows(module, "Rows");
  module.def("table", [](const Block& indices) {
    return Rows{{indices.lender},
                detail::table_relation(indices.raw, indices.integer_type(), indices.row_length)};
  });
  module.def("csr", [](const Block& offsets, const Block& indices) {
    return Rows{{offsets.lender, indices.lender},
                detail::csr_relation(offsets.raw, offsets.integer_type(), indices.raw,
                                     indices.integer_type())};
  });
  module.def("ranges", [](const Block& bounds) {
    Rows made{{bounds.lender}, detail::table_relation(bounds.raw, bounds.integer_type(), 2)};
    made.raw.kind = detail::RelationKind::ranges;
    made.raw.per_row = 1;
    return made;
  });
  module.def("affine", [](Index scale, Index offset) {
    return Rows{{}, detail::FieldAccess::raw(affine<1, 1>({scale}, offset))};
  });
  nb::class_<PartitionOptions>(module, "Where")
      .def(
          "__init__",
          [](PartitionOptions* self, std::optional<Device> device, Index scratch) {
            PartitionOptions options{.device = device};
            if (scratch >= 0)
              options.scratch = {{device.value(), Array<std::byte>(scratch, "scratch")}};
            new (self) PartitionOptions(std::move(options));
          },
          nb::arg().none(), nb::arg());

  using Where = const PartitionOptions&;
  using Sets = const RawSets&;
  module.def(
      "by_weights",
      [](Sets space, const std::vector<Index>& weights) {
        return detail::submit_weighted_pieces(space, weights, {});
      },
      Unlocks());
  module.def(
      "equally",
      [](Sets space, Index pieces) { return detail::submit_equal_pieces(space, pieces, {}); },
      Unlocks());
  module.def(
      "by_field",
      [](Sets space, const Rows& colors, Index count, Where where) {
        return detail::submit_by_field(space, colors.raw, count, where);
      },
      Unlocks());
  module.def(
      "by_colors",
      [](Sets space, const Rows& colors, const std::vector<Index>& listed, Where where) {
        return detail::submit_by_colors(space, colors.raw, listed, where);
      },
      Unlocks());
  module.def(
      "image",
      [](const Rows& relation, Sets sources, Sets within, Where where) {
        return detail::submit_image(relation.raw, sources, within, nullptr, where);
      },
      Unlocks());
  module.def(
      "preimage",
      [](const Rows& relation, Sets targets, Sets within, Where where) {
        return detail::submit_preimage(relation.raw, targets, within, where);
      },
      Unlocks());
  module.def(
      "combine",
      [](int operation, Sets left, bool left_is_many, Sets right, bool right_is_many) {
        return detail::submit_set_operation(static_cast<detail::SetOperation>(operation),
                                            {left, left_is_many}, {right, right_is_many}, {});
      },
      Unlocks());
  module.def(
      "union_of", [](Sets sets) { return detail::submit_union_of(sets, {}); }, Unlocks());
  module.def(
      "intersection_of", [](Sets sets) { return detail::submit_intersection_of(sets, {}); },
      Unlocks());
  module.def(
      "make_disjoint", [](Sets sets) { return detail::submit_make_disjoint(sets, {}); }, Unlocks());
}

WeightArray weights_in(const Block* block) {
  if (block == nullptr) return {};
  return with_storage(block->type, [&]<class T>(T) { return WeightArray(block->as_rows<T>()); });
}

void bind_coloring(nb::module_& module) {
  nb::class_<Choices>(module, "Choices")
      .def(
          "__init__",
          [](Choices* self, const Block* weights, const Block* edge_weights, const Block* previous,
             std::optional<Device> device) {
            new (self) Choices{{.weights = weights_in(weights),
                                .edge_weights = weights_in(edge_weights),
                                .device = device}};
            if (previous != nullptr) self->options.previous = previous->as_list<int>();
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>());
  module.def(
      "color_points",
      [](const Block& places, Index pieces, const Choices& choices) {
        return block_of(
            color_points(detail::no_peers(), places.numbers(), pieces, choices.options));
      },
      Waits());
  module.def(
      "color_graph",
      [](const Rows& graph, Index pieces, const Choices& choices) {
        return block_of(color_by_graph(graph.typed(), pieces, choices.options));
      },
      Waits());
  module.def(
      "measure",
      [](const Rows& graph, const Block& colors, Index pieces, const Choices& choices) {
        return as_tuple(
            measure_partition(graph.typed(), colors.as_list<int>(), pieces, choices.options));
      },
      Waits());
}

}  // namespace

void bind_sets(nb::module_& module) {
  bind_queries(module);
  bind_operations(module);
  bind_coloring(module);
}

}  // namespace runnel::python
