// Seeded programs with enough slices and pending uses that ranges and events are joined.
#include <optional>
#include <random>
#include <span>

#include "array/support.hpp"

namespace array_test {
namespace {

class BurstProgram {
 public:
  explicit BurstProgram(unsigned seed) : random_(seed) {
    for (const rn::Device place : {host, remote(), peer()}) {
      queues_.emplace_back(place);
      queues_.push_back(dataflow(place));
    }
  }

  /// Repeats one or two kinds of use many times, on a few wide slices or on many narrow ones.
  void burst() {
    if (below(3) == 0) open_gate();
    if (!gate_ && below(2) == 0) gate_.emplace();
    const Use first = any_use(), second = any_use();
    const bool alternates = below(2) == 0;
    for (Index count = 1 + below(100); count > 0; --count) {
      submit(alternates && count % 2 == 0 ? second : first);
    }
    if (below(8) == 0) array_.evict(remote());
  }

  void check() {
    open_gate();
    for (const auto& [total, expected] : sums_) EXPECT_EQ(total.get(), expected);
    EXPECT_EQ(values_of(array_), model_);
  }

 private:
  static constexpr Index size = 400;

  enum class Kind { read, shared_write, overwrite, write, host_read, clone };
  struct Use {
    Kind kind;
    const rn::Queue* queue;
    bool is_wide;
  };

  Index below(std::size_t limit) { return static_cast<Index>(random_() % limit); }

  Use any_use() {
    const Kind kind = below(3) == 0 ? Kind::read : static_cast<Kind>(below(6));
    const bool may_be_wide = kind != Kind::overwrite && kind != Kind::write;
    return {kind, &queues_[below(queues_.size())], may_be_wide && below(2) == 0};
  }

  void submit(const Use& use) {
    const Index begin = use.is_wide ? 50 * below(2) : below(size - 2);
    const Index end = use.is_wide ? size : begin + 1 + below(2);
    const Numbers part = array_.slice(begin, end);
    const std::span<int> cells = std::span(model_).subspan(begin, end - begin);
    const Index expected = std::reduce(cells.begin(), cells.end(), Index{0});
    const Options options{.after = gate_ ? gate_->event() : rn::Event{}};
    const int number = static_cast<int>(below(1000));
    if (use.kind == Kind::read || use.kind == Kind::clone) {
      const Numbers source = use.kind == Kind::clone && !use.is_wide ? part.clone() : part;
      sums_.emplace_back(sum(*use.queue, source.read(), options), expected);
    } else if (use.kind == Kind::host_read) {
      open_gate();
      ASSERT_EQ(values_of(part), Values(cells.begin(), cells.end()));
    } else if (use.kind == Kind::overwrite) {
      use.queue->fill(part, number, options);
      std::ranges::fill(cells, number);
    } else {
      add(*use.queue, use.kind == Kind::write ? part.write() : part.write_shared(), number,
          options);
      for (int& cell : cells) cell += number;
    }
  }

  void open_gate() {
    if (gate_) gate_->trigger();
    gate_.reset();
  }

  std::mt19937 random_;
  const Numbers array_{size};
  Values model_ = Values(size);
  std::vector<rn::Queue> queues_;
  std::vector<std::pair<rn::Future<Index>, Index>> sums_;
  std::optional<rn::UserEvent> gate_;
};

TEST(RandomPrograms, WithManySlicesMatchASerialRun) {
  for (unsigned seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    BurstProgram program(seed);
    for (int burst = 0; burst < 25; ++burst) program.burst();
    program.check();
  }
}

}  // namespace
}  // namespace array_test
