#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <runnel/algorithms.hpp>
#include <vector>

namespace {

namespace rn = runnel;

struct alignas(256) Aligned {
  bool operator==(const Aligned&) const = default;
  int key, place;
};

TEST(HostSort, IsStableAndKeepsTheAlignmentOfItsElements) {
  const rn::Queue queue(rn::Device{});
  std::atomic<int> misaligned = 0;
  const auto less = [&misaligned](const Aligned& a, const Aligned& b) {
    if (reinterpret_cast<std::uintptr_t>(&a) % alignof(Aligned) != 0) ++misaligned;
    return a.key < b.key;
  };
  for (const int count : {1, 2, 100, 1000, 20'001}) {
    std::vector<Aligned> items(count);
    for (int place = 0; place < count; ++place) items[place] = {place * 791 % 101, place};
    const rn::Array<Aligned> array(items);
    rn::sort(queue, array, less);
    std::ranges::sort(items, {},
                      [](const Aligned& item) { return std::pair(item.key, item.place); });
    EXPECT_TRUE(std::ranges::equal(array.host_read(), items)) << count;
  }
  EXPECT_EQ(misaligned, 0);
}

}  // namespace
