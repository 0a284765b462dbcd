#include "partition/mesh.hpp"

#include <array>

#include "runnel/scratch_estimates.hpp"
#include "runnel/set_operations.hpp"

namespace bench {
namespace {

using runnel::View;

struct Generate {
  Family family;
  Index points, pieces;
  View<std::int32_t> colors;
  View<Index> pointers;

  RUNNEL_FN void operator()(Index i) const {
    const auto below = [i](Index bound, std::uint64_t series) {
      return static_cast<Index>(noise(i, series) % static_cast<std::uint64_t>(bound));
    };
    Index target = below(points, 1);
    if (family == Family::local && below(20, 2) != 0) {
      target = i - 1000 + below(2001, 3);
      if (target < 0) target = 0;
      if (target >= points) target = points - 1;
    }
    pointers[i] = target;
    colors[i] =
        static_cast<std::int32_t>(family == Family::local ? i * pieces / points : below(pieces, 4));
  }
};

/// Stamps the points that one colour's pointers reach.
struct Stamp {
  Index color;
  std::uint8_t stamp;
  View<const std::int32_t> colors;
  View<const Index> pointers;
  View<std::uint8_t> stamps;

  RUNNEL_FN void operator()(Index i) const {
    if (colors[i] == color) stamps[pointers[i]] = stamp;
  }
};

struct InPiece {
  Step step;
  Index color;
  std::uint8_t stamp;
  View<const std::int32_t> colors;
  View<const Index> pointers;
  View<const std::uint8_t> stamps;

  RUNNEL_FN bool operator()(Index i) const {
    const auto reached = [&] { return stamps[i] == stamp; };
    const auto reaching = [&] { return colors[pointers[i]] == color; };
    if (step == Step::by_field) return colors[i] == color;
    if (step == Step::image) return reached();
    if (step == Step::preimage) return reaching();
    if (step == Step::unite) return reached() || reaching();
    if (step == Step::intersect) return reached() && reaching();
    if (step == Step::subtract) return reached() && !reaching();
    return stamps[pointers[i]] == stamp;
  }
};

}  // namespace

std::string name_of(Family family) { return family == Family::local ? "local" : "scattered"; }

std::string name_of(Step step) {
  constexpr std::array names{"by_field",  "image",    "preimage",   "unite",
                             "intersect", "subtract", "overlapping"};
  return names[static_cast<std::size_t>(step)];
}

Mesh::Mesh(runnel::Device device, Family family, Index points, Index pieces)
    : queue_(device),
      pieces_(pieces),
      points_(runnel::Box<>{0, points}),
      colors_(points, "colours"),
      pointers_(points, "pointers") {
  queue_.parallel_for(points,
                      Generate{family, points, pieces, colors_.overwrite(), pointers_.overwrite()});
  queue_.wait();
}

void Mesh::prepare(Step step) {
  if (step > Step::by_field) owned_ = run(Step::by_field);
  if (step > Step::preimage) reached_ = run(Step::image);
  if (step > Step::preimage && step != Step::overlapping) reaching_ = run(Step::preimage);
  runnel::when_all({owned_.ready(), reached_.ready(), reaching_.ready()}).wait();
}

runnel::Partition<> Mesh::run(Step step, const runnel::PartitionOptions& options) const {
  switch (step) {
    case Step::by_field:
      return partition_by_field(points_, runnel::Field{colors_}, pieces_, options);
    case Step::image:
      return image(pointers(runnel::Field{pointers_}), owned_, points_, options);
    case Step::unite:
      return unite(reached_, reaching_, options);
    case Step::intersect:
      return intersect(reached_, reaching_, options);
    case Step::subtract:
      return subtract(reached_, reaching_, options);
    default:
      return preimage(pointers(runnel::Field{pointers_}),
                      step == Step::preimage ? owned_ : reached_, points_, options);
  }
}

runnel::Partition<> Mesh::ghosts() const {
  const runnel::Partition<> owned = run(Step::by_field);
  return subtract(image(pointers(runnel::Field{pointers_}), owned, points_), owned);
}

runnel::ScratchEstimate Mesh::estimate(Step step) const {
  const auto relation = pointers(runnel::Field{pointers_});
  if (step == Step::image) return image_scratch(relation, owned_, points_).at(0);
  if (step == Step::preimage) return preimage_scratch(relation, owned_, points_).at(0);
  return by_field_scratch(points_, runnel::Field{colors_}, pieces_).at(0);
}

void Mesh::check(Step step, const runnel::Partition<>& result) const {
  require(result.size() == pieces_, "the result has a piece for each colour");
  const runnel::Array<std::uint8_t> stamps(colors_.size(), "stamps");
  std::uint8_t stamp = 0;
  for (Index color = pieces_ - 1; color >= 0; color -= (pieces_ + 63) / 64) {
    queue_.parallel_for(colors_.size(),
                        Stamp{color, ++stamp, colors_.read(), pointers_.read(), stamps.write()});
    require_set(queue_, result[color], points_,
                InPiece{step, color, stamp, colors_.read(), pointers_.read(), stamps.read()});
  }
}

double Mesh::time(Step step, const runnel::PartitionOptions& options) const {
  runnel::Partition<> result;
  return 1e3 * seconds([&] {
           result = run(step, options);
           result.ready().wait();
         });
}

Measurement measure_step(runnel::Device device, Family family, Index points, Index pieces,
                         Step step, const Round& baseline) {
  Mesh mesh(device, family, points, pieces);
  mesh.prepare(step);
  mesh.check(step, mesh.run(step));
  return alternate(
      7, [&] { return mesh.time(step); }, baseline);
}

}  // namespace bench
