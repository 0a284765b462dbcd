// Any bytes are either refused as a set, or give one that is consistent and survives a round trip.
#include <algorithm>
#include <string>

#include "bare_runtime.hpp"
#include "check.hpp"
#include "index/regions.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/error.hpp"

namespace runnel::fuzz {
namespace {

using namespace detail;

/// How many boxes get the checks whose cost is quadratic.
constexpr std::size_t sampled = 24;

Place last_of(Region box) {
  for (Index& coordinate : box.end.values) --coordinate;
  return box.end;
}

void check_ranks(const RawSets& set, const std::vector<Region>& boxes) {
  const Index points = set_volume(set);
  for (std::size_t i = 0; i < boxes.size(); i += boxes.size() / sampled + 1) {
    const Index first = set_rank(set, boxes[i].begin);
    const Index last = set_rank(set, last_of(boxes[i]));
    check(0 <= first && first <= last && last < points, "a box's corners have ranks");
    check(static_cast<Count>(last - first) + 1 >= volume(boxes[i]), "its points rank between them");

    Place beyond = last_of(boxes[i]);
    ++beyond[max_axes - 1];
    bool listed = false;
    for (std::size_t j = 0; j < boxes.size(); ++j) {
      listed |= holds(boxes[j], beyond);
      check(i == j || is_empty(overlap(boxes[i], boxes[j])), "the boxes are disjoint");
    }
    check(set_rank(set, beyond) == (listed ? last + 1 : -1), "ranks agree with the boxes");
  }
}

void check_set(const RawSets& set) {
  const std::vector<Region> boxes = set_regions(set);
  Count points = 0;
  Region bounds{};
  for (const Region& box : boxes) {
    check(!is_empty(box), "no box is empty");
    points += volume(box);
    bounds = enclose(bounds, box);
  }
  check(set_volume(set) >= 0 && points == static_cast<Count>(set_volume(set)),
        "the boxes add up to the volume");
  check(bounds == set_bounds(set) && volume(bounds) >> 63 == 0, "the bounds are tight and legal");
  check_ranks(set, boxes);

  const std::vector<std::byte> bytes = set_bytes(set);
  const RawSets again = set_of_bytes(set.dimensions, bytes);
  check(same_points(set, again), "a round trip keeps the points");
  check(set_bytes(again) == bytes, "a round trip keeps the bytes");
}

/// In each dimension: no points, a few boxes, and tables with a chunk in each encoding.
void write_seeds(const std::string& folder) {
  int written = 0;
  for (int dimensions = 1; dimensions <= max_axes; ++dimensions) {
    const auto seed = [&](Index count, Index length, Index stride) {
      std::vector<Region> boxes;
      for (Index k = 0; k < count; ++k) {
        boxes.push_back(region_of(Box<1>{k * stride, k * stride + length}));
        if (dimensions > 1 && k == 0) boxes[k].begin[max_axes - dimensions] = -1;
      }
      const std::vector<std::byte> bytes = set_bytes(set_of_regions(dimensions, boxes));
      std::FILE* file = std::fopen((folder + "/seed-" + std::to_string(++written)).c_str(), "w");
      check(file != nullptr && std::fwrite(bytes.data(), bytes.size(), 1, file) == 1 &&
                std::fclose(file) == 0,
            "a seed can be written");
    };
    seed(0, 1, 1);
    seed(3, 5, 9);
    seed(64, 1, 2);
    seed(65, 1, 2);
    seed(65, 9, 2000);
    seed(65, 4000, 4000);
    if (dimensions == 1) seed(2200, 2, 3);
  }
}

}  // namespace
}  // namespace runnel::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  if (const char* folder = std::getenv("FUZZ_SEEDS")) runnel::fuzz::write_seeds(folder);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace runnel;
  // The caller knows the dimension. Taking it from the header lets every input get past that check.
  const int dimensions = size > 8 ? std::clamp<int>(data[8], 1, detail::max_axes) : 1;
  detail::RawSets set;
  try {
    set = detail::set_of_bytes(dimensions, std::as_bytes(std::span(data, size)));
  } catch (const Error& error) {
    fuzz::check(error.code() == ErrorCode::invalid_argument, "a refusal is invalid_argument");
    return 0;
  }
  fuzz::check_set(set);
  return 0;
}
