#include "driver/stand_in.hpp"
#include "driver/stand_in_loop.hpp"
#include "faults/program.hpp"

namespace faults {
namespace {

int try_every_call(CUresult result, bool lasts) {
  return for_every_place([=](int n) {
    setenv("RUNNEL_CUPTI", "off", 1);  // It needs the real driver.
    const rn::Device device = rn::find_device("cuda:1");
    const rn::Device other = rn::find_device("cuda:2");
    const Program<stand_in::Compiler> program(device, other);
    stand_in::fail_call(n, result);
    run({program.stages(), stand_in::has_failed_a_call, "STAND_IN_ERROR", lasts},
        {device, other, rn::Device{}});
  });
}

TEST(DriverFault, AtAnyCallGivesAClearErrorOrTheRightAnswer) {
  EXPECT_GT(try_every_call(CUDA_ERROR_OUT_OF_MEMORY, false), 500);
}

TEST(DriverFault, ThatLosesTheDeviceDoesToo) {
  EXPECT_GT(try_every_call(CUDA_ERROR_ILLEGAL_ADDRESS, true), 500);
}

TEST(Loading, CallsNoDriver) { EXPECT_TRUE(stand_in::calls().empty()); }

}  // namespace
}  // namespace faults
