#include <nanobind/stl/chrono.h>

#include <cstring>

#include "runnel/profiler.hpp"
#include "runnel/replay.hpp"
#include "src/parts.hpp"

namespace runnel::python {
namespace {

/// Dropping one that is still open fails it, which may set other work going.
class OpenEvent {
 public:
  OpenEvent() = default;
  OpenEvent(const OpenEvent&) = delete;
  OpenEvent& operator=(const OpenEvent&) = delete;
  ~OpenEvent() { drop(); }

  [[nodiscard]] Event event() const { return event_; }
  void trigger() {
    end([](UserEvent& open) { open.trigger(); });
  }
  void fail(nb::handle exception) {
    const Raised cause(nb::repr(exception).c_str(), hold(exception));
    end([&](UserEvent& open) { open.fail(std::make_exception_ptr(cause)); });
  }
  void drop() {
    if (obstacle_) end([](UserEvent&) {});
  }

 private:
  template <class How>
  void end(const How& how) {
    if (!obstacle_) throw Error(ErrorCode::invalid_state, "the user event is no longer open");
    const auto until_it_has_ended = std::move(obstacle_);
    const Unlocked unlocked;
    UserEvent ending = std::move(open_);
    how(ending);
  }

  UserEvent open_;
  Event event_ = open_.event();
  std::unique_ptr<Obstacle> obstacle_ = std::make_unique<Obstacle>();
};

Event fill_block(const Queue& queue, const Block& block, const nb::bytes& value) {
  const auto fill = [&]<class T>(T element) {
    std::memcpy(&element, value.data(), sizeof element);
    const Unlocked unlocked;
    return queue.fill(block.as_list<T>(), element);
  };
  return with_storage(block.type, fill);
}

void bind_events(nb::module_& module) {
  nb::class_<Event>(module, "Event", "The end of one operation. Any thread may wait for it.")
      .def(nb::init<>(), "An event that is already done.")
      .def("done", &Event::done, Unlocks(), "Whether the operation has finished or failed.")
      .def(
          "wait",
          [](const Event& self, std::optional<double> timeout) {
            if (!timeout || *timeout > 1e9) return self.wait(), true;
            return self.wait_for(std::chrono::duration_cast<std::chrono::nanoseconds>(
                std::chrono::duration<double>(*timeout > 0 ? *timeout : 0)));
          },
          nb::arg("timeout") = nb::none(), Waits(),
          "Raises the operation's failure. Returns False if `timeout` seconds pass first.");
  nb::class_<OpenEvent>(module, "OpenEvent")
      .def(nb::init<>())
      .def_prop_ro("event", &OpenEvent::event)
      .def("trigger", &OpenEvent::trigger)
      .def("fail", &OpenEvent::fail)
      .def("drop", &OpenEvent::drop);
  module.def(
      "when_all", [](const std::vector<Event>& events) { return when_all(events); },
      nb::arg("events"), Unlocks(), "An event that is done when all are, and fails if any does.");
}

void bind_tools(nb::module_& module) {
  nb::class_<Replay>(module, "Replay")
      .def(nb::init<>())
      .def("run", [](Replay& self, nb::handle step) {
        const Unlocked unlocked;
        self([&] {
          const nb::gil_scoped_acquire locked;
          step();
        });
      });

  const auto seconds = [](const std::optional<Interval>& interval) {
    const auto since_epoch = [](auto point) {
      return std::chrono::duration<double>(point.time_since_epoch()).count();
    };
    return interval
               ? std::optional(std::pair(since_epoch(interval->start), since_epoch(interval->end)))
               : std::nullopt;
  };
  nb::class_<Profiler>(module, "Profiler")
      .def(nb::init<>())
      .def("__init__",
           [](Profiler* self, const nb::bytes& path) {
             new (self) Profiler(std::string_view(path.c_str(), path.size()));
           })
      .def("finish",
           [seconds](Profiler& self) {
             const std::vector<ProfileRecord> records = (Waiting(), self.finish());
             nb::list listed;
             for (const ProfileRecord& record : records) {
               listed.append(nb::make_tuple(record.name, static_cast<int>(record.operation),
                                            record.device, seconds(record.on_device),
                                            seconds(record.on_host), record.bytes));
             }
             return listed;
           })
      .def_prop_ro("dropped", &Profiler::dropped);
}

}  // namespace

void bind_queues(nb::module_& module) {
  bind_events(module);
  bind_tools(module);
  nb::class_<Queue>(module, "Queue")
      .def_prop_ro("device", &Queue::device)
      .def("wait", &Queue::wait, Waits())
      .def("mark", &Queue::mark, Unlocks())
      .def(
          "depend_on",
          [](const Queue& self, const std::vector<Event>& events) { self.depend_on(events); },
          Unlocks())
      .def("fill", &fill_block)
      .def(
          "copy",
          [](const Queue& self, const Block& to, const Block& from) {
            return detail::Embedding::copy(self, to.raw, from.raw, {});
          },
          Unlocks());
  module.def(
      "make_queue",
      [](Device device, std::string_view name, int order, int submission) {
        return Queue(device,
                     {name, static_cast<Order>(order), static_cast<Submission>(submission)});
      },
      Unlocks());
  module.def(
      "borrow_queue",
      [](std::uintptr_t stream, Device device) {
        return Queue::borrow(reinterpret_cast<NativeStream>(stream), device);
      },
      Unlocks());
}

}  // namespace runnel::python
