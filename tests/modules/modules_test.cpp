// Bodies in libraries that the program loads and unloads. Each test runs in a child process.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <runnel/queue.hpp>

#include "support/child.hpp"

namespace {

namespace rn = runnel;

void submit_and_unload(const char* path, int scope, const rn::Queue& queue,
                       const rn::Array<int>& digits) {
  void* library = dlopen(path, RTLD_NOW | scope);
  ASSERT_NE(library, nullptr) << dlerror();
  using Call = void (*)(const rn::Queue&, const rn::Array<int>&);
  reinterpret_cast<Call>(dlsym(library, "write_two_digits"))(queue, digits);
  ASSERT_EQ(dlclose(library), 0);
}

void run_both(int scope) {
  const rn::Queue queue;
  const rn::Array<int> first(1), second(1);
  rn::UserEvent gate;
  queue.depend_on(gate.event());
  submit_and_unload(FIRST_LIBRARY, scope, queue, first);
  submit_and_unload(SECOND_LIBRARY, scope, queue, second);
  gate.trigger();
  EXPECT_EQ(first.host_read()[0], 11);
  EXPECT_EQ(second.host_read()[0], 22);
}

TEST(ModulesDeathTest, EachRunsItsOwnBodiesEvenOnceUnloaded) {
  in_child([] { run_both(RTLD_LOCAL); });
  in_child([] { run_both(RTLD_GLOBAL); });
}

}  // namespace
