// A plugin that remembers the latest checkpoint, so that the program can wait for that alone.
#include <cstdio>
#include <memory>
#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Checkpoints : rn::Plugin {
  void post_launch(rn::Launch& launch, rn::Event done) override {
    if (launch.name() == "checkpoint") latest = done;
  }
  rn::Event latest;  // Hooks run on the thread that submits, and here only one does.
};

int main() {
  const auto checkpoints = std::make_shared<Checkpoints>();
  rn::add_plugin(checkpoints);

  const rn::Queue queue;
  const rn::Array<int> state(1, "state");
  int saved = 0;
  rn::UserEvent input;
  queue.fill(state, 42);
  queue.host_task([&saved, values = state.read()] { saved = values[0]; }, {.name = "checkpoint"});
  queue.fill(state, 43, {.after = input.event()});

  checkpoints->latest.wait();  // queue.wait() would also wait for the input.
  std::printf("Saved %d\n", saved);
  input.trigger();
  queue.wait();
  return saved == 42 ? 0 : 1;
}
