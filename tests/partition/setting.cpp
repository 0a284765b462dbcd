#include "partition/setting.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "runnel/scratch_estimates.hpp"

namespace runnel::test {
namespace {

constexpr Index guard_bytes = 1003;  // So that the scratch is not aligned.
constexpr std::byte pattern{0xa5};

}  // namespace

Setting::Setting(Dice& dice) {
  const Index kind = dice.below(4);
  const Index extra = dice.below(Index{4} << 20);
  options_.results_on_host = dice.one_in(3);
  if (kind > 0 && !on_host()) guard(lower_bound() + (kind == 1 ? extra : 0));
}

Setting::Setting(std::size_t scratch_bytes, bool results_on_host) {
  options_.results_on_host = results_on_host;
  guard(scratch_bytes);
}

void Setting::guard(std::size_t scratch_bytes) {
  memory_ = placed(std::vector<std::byte>(scratch_bytes + 2 * guard_bytes, pattern));
  options_.scratch = {{default_device(), memory_.slice(guard_bytes, memory_.size() - guard_bytes)}};
}

Setting::~Setting() {
  if (memory_.size() == 0) return;
  // Writing a byte of the scratch puts the queue behind every operation that was given it.
  const Queue queue;
  queue.copy(memory_.slice(guard_bytes, guard_bytes + 1), Array<std::byte>(1));
  for (const Index begin : {Index{0}, memory_.size() - guard_bytes}) {
    const Array<std::byte> seen(guard_bytes);
    queue.copy(seen, memory_.slice(begin, begin + guard_bytes));
    const auto bytes = seen.host_read();
    EXPECT_EQ(std::count(bytes.begin(), bytes.end(), pattern), guard_bytes)
        << "an operation wrote outside its scratch";
  }
}

std::size_t Setting::lower_bound() {
  return rough_scratch(Operation::image, 0, 0, 0)[0].lower_bound;
}

testing::AssertionResult fails(ErrorCode code, std::string_view words,
                               const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "the error has code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace runnel::test
