// The trace file, read back as a viewer would.
#include <nlohmann/json.hpp>

#include "command/scratch_folder.hpp"
#include "runnel/profiler.hpp"
#include "runnel/queue.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace profile_test {
namespace {

using namespace runnel;
using Json = nlohmann::json;

class Trace : public command::InScratchFolder {
 protected:
  void read(const std::string& name) { events = Json::parse(contents(name))["traceEvents"]; }

  /// The one on a stream, if there is one there too.
  [[nodiscard]] Json slice(const std::string& name) const {
    Json found;
    for (const Json& event : events) {
      if (event["ph"] == "X" && event["name"] == name) found = event;
    }
    EXPECT_FALSE(found.is_null()) << name;
    return found;
  }

  [[nodiscard]] std::string track_of(const Json& slice) const {
    for (const Json& event : events) {
      if (event["name"] == "thread_name" && event["tid"] == slice["tid"]) {
        return event["args"]["name"];
      }
    }
    return {};
  }

  [[nodiscard]] bool has_arrow(const std::string& from, const std::string& to) const {
    const auto ends_in = [&](const char* phase, const Json& where) {
      std::vector<int> ids;
      for (const Json& event : events) {
        if (event["ph"] != phase || event["tid"] != where["tid"]) continue;
        const double offset = event["ts"].get<double>() - where["ts"].get<double>();
        if (offset >= 0 && offset <= where["dur"]) ids.push_back(event["id"]);
      }
      return ids;
    };
    const std::vector<int> starts = ends_in("s", slice(from));
    return std::ranges::find_first_of(starts, ends_in("f", slice(to))) != starts.end();
  }

  Json events;
};

TEST_F(Trace, HasTracksArrowsAndTransfers) {
  const Queue one, two;
  const Array<int> source(std::vector<int>(256, 1), "source"), middle(256), target(256);
  Profiler profiler(path("trace.json"));
  UserEvent gate;
  one.copy(middle, source, {.name = "producer", .after = gate.event()});
  two.copy(target, middle, {.name = "consumer"});
  one.host_task([] {}, {.name = "on a worker"});
  gate.trigger();
  profiler.finish();
  read("trace.json");

  EXPECT_TRUE(has_arrow("producer", "consumer"));
  EXPECT_FALSE(has_arrow("consumer", "producer"));
  EXPECT_NE(track_of(slice("on a worker")), "");
  if (default_device().kind() == DeviceKind::host) return;
  EXPECT_TRUE(track_of(slice("producer")).starts_with(default_device().id() + " stream"));
  EXPECT_NE(track_of(slice("producer")), track_of(slice("consumer")));
  const Json transfer = slice("moving array 'source'")["args"];
  EXPECT_EQ(transfer["array"], "source");
  EXPECT_EQ(transfer["bytes"], 1024);
}

TEST_F(Trace, DrawsArrowsThroughWaits) {
  const Queue one, two, three;
  UserEvent gate;
  Profiler profiler(path("trace.json"));
  const Event left = one.host_task([] {}, {.name = "left", .after = gate.event()});
  const Event right = two.host_task([] {}, {.name = "right", .after = gate.event()});
  three.depend_on(when_all({left, right}));
  three.host_task([] {}, {.name = "joined"});
  gate.trigger();
  profiler.finish();
  read("trace.json");
  EXPECT_TRUE(has_arrow("left", "joined"));
  EXPECT_TRUE(has_arrow("right", "joined"));
  EXPECT_FALSE(has_arrow("left", "right"));
}

TEST_F(Trace, KeepsAnyNameAsText) {
  const std::string hostile = std::string("\"},{\"ph\\\n\t\x01 {} é") + '\0' + "end";
  Profiler profiler(path("trace.json"));
  Queue().host_task([] {}, {.name = hostile});
  Queue().host_task([] {}, {.name = "cut \xC3"});
  profiler.finish();
  read("trace.json");
  EXPECT_EQ(slice(hostile)["cat"], "host_task");
  EXPECT_EQ(slice("cut \uFFFD")["cat"], "host_task");
}

TEST_F(Trace, IsWrittenAtExitToOneFileForEachRank) {
  // The child runs this test afresh, with a folder of its own.
  setenv("RUNNEL_TEST_TRACE", path("run.json").c_str(), 0);
  const std::string asked = std::getenv("RUNNEL_TEST_TRACE");
  with_setting("RUNNEL_TRACE", asked, [&] {
    std::filesystem::remove(path(""));
    setenv("OMPI_COMM_WORLD_RANK", "3", 1);
    setenv("OMPI_COMM_WORLD_SIZE", "4", 1);
    UserEvent gate;
    Queue().fill(Array<int>(10), 1, {.name = "left pending", .after = gate.event()});
    gate.trigger();
  });
  unsetenv("RUNNEL_TEST_TRACE");
  read("run.3.json");
  EXPECT_EQ(events[0]["args"]["name"], "rank 3");
  EXPECT_EQ(track_of(slice("left pending")).find(" stream ") == std::string::npos,
            default_device().kind() == DeviceKind::host);
}

TEST_F(Trace, SaysWhyItCannotBeWritten) {
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "No such file",
                           [&] { const Profiler profiler(path("nowhere/trace.json")); }));
  Profiler full("/dev/full");
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "No space", [&] { full.finish(); }));
}

}  // namespace
}  // namespace profile_test
