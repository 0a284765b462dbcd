#include "driver/stand_in_loop.hpp"
#include "faults/program.hpp"
#include "hip/stand_in.hpp"

namespace faults {
namespace {

int try_every_call(hipError_t error, bool lasts) {
  return for_every_place([=](int n) {
    const rn::Device device = rn::find_device("hip:1");
    const rn::Device other = rn::find_device("hip:2");
    const Program<stand_in::Compiler> program(device, other);
    hip_stand_in::fail_call(n, error);
    run({program.stages(), hip_stand_in::has_failed_a_call, "STAND_IN_ERROR", lasts},
        {device, other, rn::Device{}});
  });
}

TEST(HipFault, AtAnyCallGivesAClearErrorOrTheRightAnswer) {
  EXPECT_GT(try_every_call(hipErrorOutOfMemory, false), 500);
}

TEST(HipFault, ThatLosesTheDeviceDoesToo) {
  EXPECT_GT(try_every_call(hipErrorIllegalAddress, true), 500);
}

TEST(HipFault, WhileListingTheGpusLeavesTheHost) {
  for_every_place([](int n) {
    unsetenv("RUNNEL_DEVICE");
    hip_stand_in::fail_call(n, hipErrorNotInitialized);
    const std::size_t devices = rn::devices().size();
    const bool has_struck = hip_stand_in::has_failed_a_call();
    EXPECT_EQ(devices, has_struck ? 1U : 5U);
    EXPECT_EQ(rn::why_no_gpu().find("STAND_IN_ERROR") != std::string::npos, has_struck);
    leave_child(has_struck ? 0 : not_struck);
  });
}

}  // namespace
}  // namespace faults
