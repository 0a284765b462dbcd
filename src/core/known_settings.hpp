// Every RUNNEL_* variable, with the values that it takes.
#pragma once

#include <tuple>

#include "core/settings.hpp"

namespace runnel::detail {

/// Calling it reads the environment, as the readers of settings.hpp do.
template <class Reader>
struct Setting {
  auto operator()() const { return read(name); }

  const char* name;
  Reader read;
};
template <class Reader>
Setting(const char*, Reader) -> Setting<Reader>;

namespace setting {

// The first four name things, and whoever looks those up refuses a wrong one.
constexpr Setting device{"RUNNEL_DEVICE", text_setting};
constexpr Setting trace{"RUNNEL_TRACE", text_setting};
constexpr Setting cupti{"RUNNEL_CUPTI", text_setting};
constexpr Setting plugins{"RUNNEL_PLUGINS", text_setting};
constexpr Setting memory_limit{"RUNNEL_MEMORY_LIMIT", size_setting};
constexpr Setting watchdog{"RUNNEL_WATCHDOG", seconds_setting};

constexpr Setting workers{"RUNNEL_WORKERS",
                          [](const char* name) { return number_setting(name, 1, 1024); }};
constexpr Setting emulated_seed{
    "RUNNEL_EMULATED_SEED", [](const char* name) { return number_setting(name, 0, UINT64_MAX); }};
constexpr Setting profile_records{"RUNNEL_PROFILE_RECORDS", [](const char* name) {
                                    return number_setting(name, 1, 1'000'000'000);
                                  }};

constexpr Setting submission{
    "RUNNEL_SUBMISSION", [](const char* name) {
      return choice_setting(name, {"instant", "worker", "automatic", "batched"});
    }};
constexpr Setting log{"RUNNEL_LOG",
                      [](const char* name) { return choice_setting(name, {"moves"}); }};
constexpr Setting check{"RUNNEL_CHECK", [](const char* name) {
                          return choice_setting(name, {"streams", "sync", "all"});
                        }};
constexpr Setting context_fence{"RUNNEL_CONTEXT_FENCE", [](const char* name) {
                                  return choice_setting(name, {"device", "host"});
                                }};
constexpr Setting gpu_aware_mpi{"RUNNEL_GPU_AWARE_MPI", [](const char* name) {
                                  return choice_setting(name, {"auto", "on", "off"});
                                }};

constexpr std::tuple all{check,         context_fence, cupti,        device,  emulated_seed,
                         gpu_aware_mpi, log,           memory_limit, plugins, profile_records,
                         submission,    trace,         watchdog,     workers};

}  // namespace setting

/// Calls `visit` with each setting.
template <class Visit>
void for_each_setting(const Visit& visit) {
  std::apply([&](const auto&... each) { (visit(each), ...); }, setting::all);
}

/// Throws for any invalid value, so that a mistake shows at once and not when some helper thread
/// first needs it. Warns once of each RUNNEL_* name that means nothing.
void check_settings();

}  // namespace runnel::detail
