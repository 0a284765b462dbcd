// The example plugin, which shows that the hooks are enough for someone else's array.
#include <atomic>
#include <random>
#include <utility>

#include "array/support.hpp"

namespace array_test {
namespace {

constexpr Index size = 64;
using Managed = managed::Array<int>;

Values values_in(Managed& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

class ManagedArray : public testing::Test {
 protected:
  void SetUp() override { rn::add_plugin(plugin_); }
  void TearDown() override {
    rn::remove_plugin(plugin_);
    EXPECT_EQ(remote().counters().device_wide_waits, wide_waits_);
  }

  const rn::Queue queue{remote()};

 private:
  const std::shared_ptr<rn::Plugin> plugin_ = managed::make_plugin();
  const std::uint64_t wide_waits_ = remote().counters().device_wide_waits;
};

TEST_F(ManagedArray, AHostReadWaitsForItsWriterAndNotForTheKernelBehindIt) {
  Managed source(remote(), size), target(remote(), size);
  std::ranges::fill(source.host_write(), 1);
  auto* flag = static_cast<int*>(queue.allocate_pinned(sizeof(int)));
  // Loading a kernel or making a stream may wait for running kernels, so the first round is open.
  for (const int is_open : {1, 0}) {
    *flag = is_open;
    linger(queue, 5ms);
    mix_managed(queue, size, target.write(), source.read());
    const rn::Event busy = run_until_set(queue, flag);
    EXPECT_EQ(values_in(target), Values(size, is_open ? 1 : mixed(1, 1)));
    EXPECT_TRUE(is_open || !busy.done());
    std::atomic_ref(*flag).store(1);
    busy.wait();
  }
  queue.free(flag);
}

TEST_F(ManagedArray, ALaunchOnAThirdDeviceIsCancelled) {
  Managed array(remote(), size);
  EXPECT_THROW(mix_managed(rn::Queue(peer()), size, array.write(), array.read()),
               std::invalid_argument);
  array.host_write()[0] = 1;
  mix_managed(queue, size, array.write(), array.read());
  EXPECT_EQ(array.host_read()[0], mixed(1, 1));
}

TEST_F(ManagedArray, RandomProgramsMatchASerialRunAndMoveOnlyWhatIsStale) {
  struct Subject {
    Managed array{remote(), size};
    int value = 0;
    bool current[2] = {true, false};
  };
  const rn::Queue queues[] = {rn::Queue(host), queue, rn::Queue(remote()), dataflow(remote())};
  for (unsigned seed = 1; seed <= 10 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    Subject subjects[4];
    Index received[2] = {};
    const auto use = [&](Subject& subject, bool on_device, bool writes) {
      if (!std::exchange(subject.current[on_device], true)) received[on_device] += size;
      if (writes) subject.current[!on_device] = false;
    };
    const Traffic traffic(remote());
    for (int step = 0; step < 200; ++step) {
      Subject& to = subjects[random() % 4];
      Subject& from = subjects[random() % 4];
      const unsigned choice = random() % 5;
      if (choice < 4) {
        mix_managed(queues[choice], size, to.array.write(), from.array.read());
        use(from, choice > 0, false);
        to.value = mixed(to.value, from.value);
      } else {
        ASSERT_EQ(values_in(to.array), Values(size, to.value));
        std::ranges::fill(to.array.host_write(), to.value += step);
      }
      use(to, choice > 0 && choice < 4, true);
    }
    for (Subject& subject : subjects) {
      EXPECT_EQ(values_in(subject.array), Values(size, subject.value));
      use(subject, false, false);
    }
    for (const rn::Queue& each : queues) each.wait();
    EXPECT_EQ(traffic.in(), received[1]);
    EXPECT_EQ(traffic.out(), received[0]);
  }
}

}  // namespace
}  // namespace array_test
