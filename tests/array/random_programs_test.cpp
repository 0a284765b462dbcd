// Seeded programs over slices, devices and queues, against a model of values and of bytes moved.
#include <deque>
#include <random>

#include "array/model.hpp"
#include "array/support.hpp"
#include "support/child.hpp"

namespace array_test {
namespace {

struct Subject {
  Numbers array;
  std::vector<Cell> cells;
  bool has_one_copy = false;
  Values* borrowed = nullptr;
};

struct Part {
  Numbers array;
  Cells cells;
  int place;  ///< Where the data of its next use lies.
};

Values values_in(Cells cells) {
  Values values;
  for (const Cell& cell : cells) values.push_back(cell.value);
  return values;
}

class Program {
 public:
  /// On devices that are full, the model knows the values but not what is moved.
  Program(unsigned seed, bool devices_are_full)
      : devices_are_full_(devices_are_full), random_(seed) {
    for (const rn::Device place : places_) {
      queues_.emplace_back(place);
      queues_.push_back(dataflow(place));
      queues_.emplace_back(place, rn::QueueOptions{.submission = rn::Submission::worker});
      traffic_.emplace_back(place);
    }
    for (int index = 0; index < 3; ++index) subjects_.push_back(make_subject());
  }

  void step() {
    Subject& subject = subjects_[below(subjects_.size())];
    const int choice = static_cast<int>(below(queues_.size()));
    const int place = choice / queues_per_place;
    const rn::Queue& queue = queues_[choice];
    const Index kind = below(20);
    if (kind < 12) return compute(subject, queue, place);
    if (kind < 15) return use_on_host(subject);
    if (kind < 19) return relocate(subject, place);
    if (below(2) == 0) return (void)linger(queue, 200us);
    if (!gate_) gate_.emplace();
    queue.depend_on(gate_->event());
  }

  void check() {
    settle();
    for (const auto& [total, expected] : sums_) EXPECT_EQ(total.get(), expected);
    sums_.clear();
    if (devices_are_full_) return;
    Index sent = 0;
    for (int place = 0; place < place_count; ++place) {
      EXPECT_EQ(traffic_[place].in(), model_.received[place]) << "to " << places_[place].id();
      sent += traffic_[place].out();
    }
    EXPECT_EQ(sent, std::reduce(model_.received.begin(), model_.received.end()));
  }

  void finish() {
    open_gate();
    for (Subject& subject : subjects_) {
      model_.read(subject.cells, 0);
      if (subject.borrowed != nullptr) subject.array.give_back().wait();
      EXPECT_EQ(subject.borrowed != nullptr ? *subject.borrowed : values_of(subject.array),
                values_in(subject.cells));
    }
    check();
  }

 private:
  static constexpr int queues_per_place = 3;

  Index below(std::size_t limit) { return static_cast<Index>(random_() % limit); }

  Subject make_subject() {
    const Index size = 8 + below(200);
    const Index kind = below(12);
    Subject subject{Numbers(size), std::vector<Cell>(size), kind < 2};
    if (subject.has_one_copy) {
      subject.array = Numbers(size, "", kind == 0 ? rn::Memory::pinned : rn::Memory::managed);
    } else if (kind < 7) {
      Values& values = callers_memory_.emplace_back(counting(size));
      if (kind < 4) subject.borrowed = &values;
      subject.array = kind < 4 ? Numbers::borrow(values.data(), size, host, {}) : Numbers(values);
      for (Index i = 0; i < size; ++i) subject.cells[i] = {values[i], 1};
    }
    return subject;
  }

  static Part part_of(Subject& subject, int place, Index begin, Index size) {
    return {subject.array.slice(begin, begin + size), Cells(subject.cells).subspan(begin, size),
            subject.has_one_copy ? 0 : place};
  }

  Part any_part(Subject& subject, int place) {
    const Index size = subject.array.size();
    if (below(4) == 0) return part_of(subject, place, 0, size);
    const Index begin = below(size + 1);
    return part_of(subject, place, begin, below(size - begin + 1));
  }

  void compute(Subject& subject, const rn::Queue& queue, int place) {
    const Part part = any_part(subject, place);
    const int number = static_cast<int>(below(1000));
    const Index kind = below(7);
    if (kind < 2) {
      kind == 0 ? queue.fill(part.array, number) : count_up(queue, part.array.overwrite(), number);
      Model::overwrite(part.cells, part.place);
      for (int next = number; Cell & cell : part.cells) cell.value = kind == 0 ? number : next++;
    } else if (kind < 4) {
      add(queue, kind == 2 ? part.array.write() : part.array.write_shared(), number);
      model_.write(part.cells, part.place);
      for (Cell& cell : part.cells) cell.value += number;
    } else if (kind < 5) {
      const Values values = values_in(part.cells);
      sums_.emplace_back(sum(queue, part.array.read()),
                         std::reduce(values.begin(), values.end(), Index{0}));
      model_.read(part.cells, part.place);
      if (place != 0) model_.received[0] += sizeof(Index) / sizeof(int);
    } else {
      combine(subject, subjects_[below(subjects_.size())], queue, place);
    }
  }

  void combine(Subject& target, Subject& source, const rn::Queue& queue, int place) {
    const Index size = 1 + below(std::min(target.array.size(), source.array.size()) / 2);
    const Index to_begin = below(target.array.size() - size + 1);
    const Index from_begin = below(source.array.size() - size + 1);
    if (&target == &source && std::abs(to_begin - from_begin) < size) return;
    const Part to = part_of(target, place, to_begin, size);
    const Part from = part_of(source, place, from_begin, size);
    const bool copies = below(2) == 0;
    copies ? queue.copy(to.array, from.array) : mix(queue, to.array.write(), from.array.read());
    model_.read(from.cells, from.place);
    if (!copies) model_.read(to.cells, to.place);
    Model::overwrite(to.cells, to.place);
    for (Index i = 0; i < size; ++i) {
      const int value = from.cells[i].value;
      to.cells[i].value = copies ? value : mixed(to.cells[i].value, value);
    }
  }

  void use_on_host(Subject& subject) {
    const Part part = any_part(subject, 0);
    const Index kind = below(3);
    if (kind == 0) {
      queues_[below(queues_.size())].host_task([view = part.array.write()] {
        for (Index i = 0; i < view.size(); ++i) view[i] = mixed(view[i], 7);
      });
    } else {
      open_gate();
      ASSERT_EQ(values_of(part.array), values_in(part.cells));
      if (kind == 1) return model_.read(part.cells, 0);
      for (int& value : part.array.host_write()) value = mixed(value, 7);
    }
    model_.write(part.cells, 0);
    for (Cell& cell : part.cells) cell.value = mixed(cell.value, 7);
  }

  void relocate(Subject& subject, int place) {
    const Part part = any_part(subject, place);
    const Index kind = below(8);
    if (kind < 3) {
      chores_.push_back(part.array.prefetch(places_[place]));
      model_.prefetch(part.cells, part.place);
    } else if (kind < 6) {
      if (part.place == 0 || part.cells.empty()) return;
      if (Model::relies_on_peer(subject.cells, place)) settle();
      chores_.push_back(part.array.evict(places_[place]));
      model_.evict(subject.cells, place);
    } else if (kind < 7) {
      if (!devices_are_full_) part.array.reserve(places_[place]);
    } else if (subject.borrowed == nullptr && !Model::has_choice_of_holder(subject.cells)) {
      const Index size = 8 + below(200);
      if (size == subject.array.size()) subject.array = subject.array.clone();
      subject.array.resize(size);
      subject.cells = Model::clone(subject.cells);
      subject.cells.resize(size);
    }
  }

  void open_gate() {
    if (gate_) gate_->trigger();
    gate_.reset();
  }

  void settle() {
    open_gate();
    for (const rn::Queue& queue : queues_) queue.wait();
    rn::when_all(chores_).wait();
    chores_.clear();
  }

  const std::array<rn::Device, place_count> places_{host, remote(), peer()};
  const bool devices_are_full_;
  std::mt19937 random_;
  Model model_;
  std::vector<rn::Queue> queues_;
  std::vector<Traffic> traffic_;
  std::deque<Values> callers_memory_;
  std::vector<Subject> subjects_;
  std::vector<std::pair<rn::Future<Index>, Index>> sums_;
  std::vector<rn::Event> chores_;
  std::optional<rn::UserEvent> gate_;  // It parks some queues until the host next needs a result.
};

void run_programs(bool devices_are_full) {
  for (unsigned seed = 1; seed <= 60 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Program program(seed, devices_are_full);
    for (int step = 1; step <= 200; ++step) {
      program.step();
      if (step % 50 == 0) program.check();
    }
    program.finish();
  }
}

TEST(RandomPrograms, MatchTheModelInValuesAndInBytesMoved) { run_programs(false); }

// Any two of the arrays fit, and seldom three.
TEST(RandomProgramsDeathTest, MatchTheModelInValuesWhileArraysAreEvicted) {
  with_setting("RUNNEL_MEMORY_LIMIT", "2K", [] { run_programs(true); });
}

}  // namespace
}  // namespace array_test
