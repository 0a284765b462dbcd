// A plugin in a shared object, for any program that uses Runnel. It counts launches by name.
//   RUNNEL_PLUGINS=build/release/lib/liblaunch-counter.so ./program
#include <cstdio>
#include <map>
#include <mutex>
#include <runnel/plugin.hpp>
#include <string>

namespace {

class LaunchCounter final : public runnel::Plugin {
 public:
  ~LaunchCounter() override {
    for (const auto& [name, count] : counts_) {
      std::fprintf(stderr, "%8ld %s\n", count, name.empty() ? "(unnamed)" : name.c_str());
    }
  }

  void post_launch(runnel::Launch& launch, runnel::Event /*done*/) override {
    const std::lock_guard guard(mutex_);
    ++counts_[std::string(launch.name())];
  }

 private:
  std::mutex mutex_;  // Guards the counts, since any thread may submit.
  std::map<std::string, long> counts_;
};

}  // namespace

RUNNEL_EXPORT_PLUGIN(LaunchCounter)
