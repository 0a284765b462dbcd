#include "backend/record_buffers.hpp"

#include <gtest/gtest.h>

#include "support/heap_bytes.hpp"

namespace runnel::detail {
namespace {

using RecordBuffer = std::span<std::uint8_t>;

TEST(RecordBuffers, AreSmallUntilOneFillsAndAgainAfterShrinking) {
  RecordBuffers buffers;
  buffers.give_back(buffers.take(), 100);
  const RecordBuffer small = buffers.take();
  EXPECT_EQ(small.size(), RecordBuffers::small_bytes);
  buffers.give_back(small, small.size() - 100);
  const RecordBuffer large = buffers.take();
  EXPECT_EQ(large.size(), RecordBuffers::large_bytes);

  buffers.shrink();
  buffers.give_back(large, 100);
  const RecordBuffer later = buffers.take();
  EXPECT_EQ(later.size(), RecordBuffers::small_bytes);
  buffers.give_back(later, 0);
}

TEST(RecordBuffers, RunOutAtTheLimitAndAllGoBackToTheHeap) {
  const std::size_t before = heap_bytes();
  RecordBuffers buffers;
  buffers.give_back(buffers.take(), RecordBuffers::small_bytes);
  std::vector<RecordBuffer> taken(RecordBuffers::most_bytes / RecordBuffers::large_bytes);
  for (int round = 0; round < 2; ++round) {
    for (RecordBuffer& buffer : taken) ASSERT_FALSE((buffer = buffers.take()).empty());
    EXPECT_TRUE(buffers.take().empty());
    for (const RecordBuffer buffer : taken) buffers.give_back(buffer, 0);
  }
  buffers.shrink();
  EXPECT_LT(heap_bytes(), before + RecordBuffers::large_bytes);
}

}  // namespace
}  // namespace runnel::detail
