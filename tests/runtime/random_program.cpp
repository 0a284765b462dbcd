#include "runtime/random_program.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/kernels.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;
using rn::Index;

constexpr Index length = 600;
constexpr int array_count = 4;

struct Slice {
  int array;
  Index begin, size;
};

struct Step {
  enum class Kind { mix, host_mix, sum, copy, fill, fail, kinds };
  Kind kind;
  int queue;
  Slice to, from;
  Mode mode;
  bool follows_event, follows_gate;
};

struct ModelQueue {
  rn::Queue queue;
  bool in_order;
  bool has_failure = false;
};

template <class Call>
bool fails(Call call) {
  try {
    call();
  } catch (const rn::Error& error) {
    EXPECT_EQ(error.code(), rn::ErrorCode::task_failed) << error.what();
    return true;
  }
  return false;
}

/// One thread's program, on arrays of its own and on queues that it may share.
class Program {
 public:
  Program(unsigned seed, std::vector<ModelQueue> queues, bool with_failures)
      : random_(seed), queues_(std::move(queues)), with_failures_(with_failures) {
    for (Words& array : arrays_) array = Words(length);
  }

  void run() {
    for (int action = 0; action < 24; ++action) act();
    for (int array = 0; array < array_count; ++array) check({array, 0, length});
    for (ModelQueue& queue : queues_) wait_for(queue);
    for (const Outcome& outcome : outcomes_) {
      EXPECT_EQ(fails([&] { outcome.event.wait(); }), outcome.failed);
    }
    gate_.trigger();  // Dropping it open would be a failure, whose record is kept for good.
  }

 private:
  struct Cell {
    Word value = 0;
    bool failed = false;
  };
  struct Outcome {
    rn::Event event;
    bool failed;
  };

  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }
  Words part(Slice s) { return arrays_[s.array].slice(s.begin, s.begin + s.size); }
  std::span<Cell> cells(Slice s) { return std::span(model_[s.array]).subspan(s.begin, s.size); }
  bool has_failed(Slice s) { return std::ranges::any_of(cells(s), &Cell::failed); }

  Slice some_slice(int array, Index size) {
    return {array, Index{below((length - size) / 100 + 1)} * 100, size};
  }

  Step some_step() {
    using Kind = Step::Kind;
    Kind kind = below(2) == 0 ? Kind::mix : static_cast<Kind>(below(static_cast<int>(Kind::kinds)));
    if (kind == Kind::fail && !with_failures_) kind = Kind::mix;
    const Index size = 100 * (1 + below(6));
    const int target = below(array_count);
    // Shared writes do not order each other, so the model could not say which of them fail.
    const auto mode = static_cast<Mode>(below(kind == Kind::mix && !with_failures_ ? 3 : 2));
    return {kind,
            below(queues_.size()),
            some_slice(target, kind == Kind::sum ? 1 : size),
            some_slice((target + 1 + below(array_count - 1)) % array_count, size),
            kind == Kind::mix || kind == Kind::host_mix ? mode : Mode::overwrite,
            below(5) == 0,
            below(12) == 0};
  }

  void act() {
    const int choice = below(16);
    if (choice == 0) {
      check(some_slice(below(array_count), 200));
    } else if (choice == 1) {
      wait_for(queues_[below(queues_.size())]);
    } else if (choice == 2) {
      open_gate();
    } else if (choice == 3) {
      std::vector<Step> steps(2 + below(4));
      std::ranges::generate(steps, [this] { return some_step(); });
      for (int repeat = 0; repeat < 4; ++repeat) {
        replay_([&] {
          for (const Step& step : steps) perform(step);
        });
      }
    } else {
      perform(some_step());
    }
  }

  void perform(const Step& step) {
    ModelQueue& queue = queues_[step.queue];
    const Outcome before =
        step.follows_event && !outcomes_.empty() ? outcomes_[below(outcomes_.size())] : Outcome{};
    const Word salt = random_();
    const rn::Event event =
        submit(step, salt, before.event,
               {.after = {before.event, step.follows_gate ? gate_.event() : rn::Event{}}});
    const bool failed = step.kind == Step::Kind::fail || before.failed ||
                        (queue.in_order && queue.has_failure) ||
                        (step.kind != Step::Kind::fill && has_failed(step.from)) ||
                        (step.mode != Mode::overwrite && has_failed(step.to));
    queue.has_failure |= failed;
    outcomes_.push_back({event, failed});
    apply(step, salt, failed);
  }

  rn::Event submit(const Step& step, Word salt, rn::Event before,
                   const rn::LaunchOptions& options) {
    const rn::Queue& queue = queues_[step.queue].queue;
    const Words to = part(step.to);
    const Words from = part(step.from);
    switch (step.kind) {
      case Step::Kind::mix:
        return mix(queue, to, from, step.mode, salt, options);
      case Step::Kind::sum:
        return sum_into(queue, to, from, options);
      case Step::Kind::copy:
        return queue.copy(to, from, options);
      case Step::Kind::fill:
        return queue.fill(to, salt, options);
      default:
        break;
    }
    const auto target = step.mode == Mode::overwrite ? to.overwrite() : to.write();
    const auto body = [=, source = from.read()] {
      EXPECT_TRUE(before.done());
      if (step.kind == Step::Kind::fail) throw std::runtime_error("planned");
      for (Index i = 0; i < target.size(); ++i) {
        target[i] = mixed(step.mode, step.mode == Mode::overwrite ? 0 : target[i],
                          source[source_of(i, source.size(), salt)], salt);
      }
    };
    return queue.host_task(body, options);
  }

  void apply(const Step& step, Word salt, bool failed) {
    const std::span<Cell> to = cells(step.to);
    const std::span<Cell> from = cells(step.from);
    for (Index i = 0; i < step.to.size; ++i) {
      Word value = salt;
      if (step.kind == Step::Kind::copy) {
        value = from[i].value;
      } else if (step.kind == Step::Kind::sum) {
        value = 0;
        for (const Cell& cell : from) value += cell.value;
      } else if (step.kind != Step::Kind::fill) {
        value = mixed(step.mode, to[i].value, from[source_of(i, step.from.size, salt)].value, salt);
      }
      to[i] = {value, failed};
    }
  }

  void open_gate() {
    gate_.trigger();
    gate_ = rn::UserEvent();
  }

  void check(Slice slice) {
    open_gate();
    const bool threw = fails([&] {
      const auto found = part(slice).host_read();
      EXPECT_TRUE(std::ranges::equal(found, cells(slice), {}, {}, &Cell::value));
    });
    EXPECT_EQ(threw, has_failed(slice));
  }

  void wait_for(ModelQueue& queue) {
    open_gate();
    int failures = 0;
    while (fails([&] { queue.queue.wait(); })) ++failures;
    EXPECT_EQ(failures > 0, std::exchange(queue.has_failure, false));
    EXPECT_TRUE(failures <= 1 || !queue.in_order);
  }

  std::mt19937 random_;
  std::vector<ModelQueue> queues_;
  const bool with_failures_;
  std::array<Words, array_count> arrays_;
  std::array<std::array<Cell, length>, array_count> model_{};
  std::vector<Outcome> outcomes_;
  rn::UserEvent gate_;
  rn::Replay replay_;
};

std::vector<ModelQueue> some_queues(std::mt19937& random) {
  std::vector<ModelQueue> queues;
  for (auto count = 1 + random() % 4; count > 0; --count) {
    rn::QueueOptions options = all_modes[random() % all_modes.size()];
    options.priority = static_cast<rn::Priority>(random() % 3);
    const auto where = random() % 8;
    const rn::Device device = where == 0   ? rn::Device{}
                              : where == 1 ? rn::find_device("emulated:1")
                                           : rn::default_device();
    queues.push_back({rn::Queue(device, options), options.order == rn::Order::in_order});
  }
  return queues;
}

}  // namespace

void run_random_program(unsigned seed, bool with_failures) {
  std::mt19937 random(seed);
  const int threads = random() % 3 == 0 ? 2 + static_cast<int>(random() % 2) : 1;
  const std::vector<ModelQueue> shared = some_queues(random);
  std::vector<std::jthread> running;
  for (int thread = 0; thread < threads; ++thread) {
    // On a shared queue, which work a failure skips would depend on timing.
    auto program = std::make_shared<Program>(random(), with_failures ? some_queues(random) : shared,
                                             with_failures);
    running.emplace_back([program] { program->run(); });
  }
}
