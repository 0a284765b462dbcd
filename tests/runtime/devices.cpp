#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <runnel/runnel.hpp>

#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;

TEST(Devices, ListTheHostFirstAndNoEmulatedOne) {
  const std::vector<rn::Device> listed = rn::devices();
  ASSERT_FALSE(listed.empty());
  EXPECT_EQ(listed[0].id(), "host");
  EXPECT_EQ(listed.size() == 1, !rn::why_no_gpu().empty());
  for (const rn::Device& device : listed) {
    EXPECT_NE(device.kind(), rn::DeviceKind::emulated);
    EXPECT_EQ(rn::find_device(device.id()), device);
    EXPECT_GT(device.memory_bytes(), 0U);
    EXPECT_FALSE(device.name().empty());
  }
}

TEST(Devices, BecomeActiveOnlyWhenUsed) {
  const rn::Device device = rn::find_device("emulated:7");
  EXPECT_EQ(device.ordinal(), 7);
  EXPECT_EQ(device.counters().launches, 0U);
  EXPECT_FALSE(device.is_active());
  const rn::Queue queue(device);
  EXPECT_TRUE(device.is_active());
}

#ifdef RUNNEL_HIP
const std::string own_vendor = "hip", other_vendor = "cuda";
#else
const std::string own_vendor = "cuda", other_vendor = "hip";
#endif

TEST(Devices, RefuseAnUnknownNameAndListTheValidOnes) {
  for (const char* id : {"", "gpu", "emulated:8", "emulated:-1", "cuda:", "hip:0x", "hostess"}) {
    EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, "auto, host, " + own_vendor, [&] {
      rn::find_device(id);
    })) << id;
  }
}

TEST(Devices, OfTheOtherVendorAreUnsupported) {
  for (const std::string& id : {other_vendor, other_vendor + ":1"}) {
    EXPECT_TRUE(throws_error(rn::ErrorCode::unsupported, "HIP", [&] { rn::find_device(id); }));
  }
}

TEST(Settings, AnUnknownSubmissionModeIsRefusedWithTheValidOnes) {
  setenv("RUNNEL_SUBMISSION", "eager", 1);
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, "instant, worker, automatic",
                           [] { rn::Queue(); }));
  unsetenv("RUNNEL_SUBMISSION");
}

}  // namespace
