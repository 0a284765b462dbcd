// What a stream can be told to do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <variant>

#include "backend/foreign_code.hpp"
#include "core/timeline.hpp"
#include "runnel/detail/body_type.hpp"

namespace runnel::detail {

/// Does nothing but keep its place in the order.
struct NoOperation {};

struct Kernel {
  const KernelCode* code = nullptr;
  void* payload = nullptr;
  Index count = 0;         ///< Of the indices that it runs for.
  void* result = nullptr;  ///< Where a reduction puts its value.
  /// It is skipped if it has this many bytes at that place, and they are all zero.
  void* condition = nullptr;
  std::uint32_t condition_bytes = 0;
  // The shape of the launch on a GPU. Where the grid or the block is zero, the backend chooses it.
  // The grid counts the blocks that run the body.
  std::uint32_t grid = 0, block = 0, shared_bytes = 0;
};

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

struct Fill {
  void* to;
  std::size_t bytes;
  std::byte value{};
};

/// Host code that gives the device work of its own. A GPU's stream calls it while it is enqueued.
struct ForeignCall {
  ForeignCode* code;
};

using Action = std::variant<NoOperation, Kernel, Copy, Fill, ForeignCall>;

/// An action with its number on a stream.
class Command : public Labelled {
 public:
  template <class Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(action);
  }
  /// The action must be of that kind.
  template <class Kind>
  [[nodiscard]] Kind& as() {
    return *std::get_if<Kind>(&action);
  }
  template <class Kind>
  [[nodiscard]] const Kind& as() const {
    return *std::get_if<Kind>(&action);
  }

  [[nodiscard]] std::string label() const override { return "a wait"; }

  // A stream that runs commands on the CPU calls these, in this order.

  /// Called when all before it is done. Returning false skips it.
  virtual bool start() noexcept = 0;
  virtual void fail(const std::exception_ptr& cause) noexcept = 0;
  /// The stream has finished with the object, and is about to complete its event.
  virtual void retire() noexcept = 0;

  /// An observed command is started and run on the CPU through this.
  virtual void run_observed(void (*run)(Command&) noexcept) noexcept { run(*this); }

  Event event;
  Action action;
  bool observed = false;  ///< By a profiler, the watchdog or a check.

 protected:
  ~Command() = default;
};

}  // namespace runnel::detail
