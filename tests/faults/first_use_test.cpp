// What happens before Runnel's first use, and at it.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <fstream>
#include <runnel/runnel.hpp>
#include <sstream>

#include "core/known_settings.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;

int sum_on(const char* device) {
  const auto one = [](rn::Index) { return 1; };
  return rn::Queue(rn::find_device(device)).reduce(100'000, 0, rn::Sum{}, one).get();
}

TEST(FirstUseDeathTest, MayComeAfterAForkInBothProcesses) {
  in_child(
      [] {
        const pid_t child = fork();
        EXPECT_EQ(sum_on("host") + sum_on("emulated"), 200'000);
        if (child == 0) return;
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQ(status, 0);
      },
      "^$");
}

TEST(FirstUseDeathTest, RefusesAnInvalidSettingThatItDoesNotNeedYet) {
  struct Mistake {
    const char *name, *value, *remedy;
  };
  for (const Mistake& mistake :
       std::initializer_list<Mistake>{{"RUNNEL_CHECK", "stream", "streams, sync, all"},
                                      {"RUNNEL_CONTEXT_FENCE", "cpu", "device, host"},
                                      {"RUNNEL_EMULATED_SEED", "-1", "a whole number"},
                                      {"RUNNEL_GPU_AWARE_MPI", "1", "auto, on, off"},
                                      {"RUNNEL_LOG", "all", "moves"},
                                      {"RUNNEL_MEMORY_LIMIT", "1.5G", "such as 512M"},
                                      {"RUNNEL_PROFILE_RECORDS", "0", "from 1 to"},
                                      {"RUNNEL_SUBMISSION", "eager", "instant, worker, automatic"},
                                      {"RUNNEL_WATCHDOG", "0", "above 0"},
                                      {"RUNNEL_WATCHDOG", "nan", "above 0"},
                                      {"RUNNEL_WATCHDOG", "5s", "such as 60"},
                                      {"RUNNEL_WORKERS", "2000", "from 1 to 1024"}}) {
    with_setting(mistake.name, mistake.value, [&] {
      const std::string message =
          message_of(rn::ErrorCode::invalid_argument, [] { rn::UserEvent(); });
      EXPECT_TRUE(message.starts_with(mistake.name)) << message;
      EXPECT_NE(message.find(mistake.remedy), std::string::npos) << message;
      unsetenv(mistake.name);
      EXPECT_EQ(sum_on("host"), 100'000);
    });
  }
}

TEST(FirstUseDeathTest, WarnsOnceOfAnUnknownSetting) {
  with_setting(
      "RUNNEL_WORKER", "2", [] { EXPECT_EQ(sum_on("host") + sum_on("host"), 200'000); },
      "^runnel: RUNNEL_WORKER is not a setting, and is ignored; [^\n]*RUNNEL_WORKERS\n$");
}

TEST(Settings, AreAllInTheManual) {
  std::ostringstream page;
  page << std::ifstream(SETTINGS_PAGE).rdbuf();
  rn::detail::for_each_setting([&](const auto& setting) {
    EXPECT_NE(page.str().find(std::string("| `") + setting.name + "` |"), std::string::npos)
        << setting.name;
  });
}

}  // namespace
