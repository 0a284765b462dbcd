#pragma once

#include <new>
#include <string_view>

#include "array/task_order.hpp"
#include "array/tracked_work.hpp"
#include "runnel/queue.hpp"

namespace runnel::detail {

std::string_view name_of(Operation operation);

/// An operation that the user, or a plugin, knows by kind and name. Its payload and its name lie
/// behind it, in the same block.
class NamedWork : public TrackedWork {
 public:
  /// What make() has found room for.
  struct Room {
    std::size_t block_bytes;
    void* payload;
    std::string_view name;
  };

  /// Calls Kind(room, arguments...), with room for a payload of that size and alignment.
  template <class Kind, class... Arguments>
  static std::unique_ptr<Kind> make(std::string_view name, std::size_t bytes, std::size_t alignment,
                                    Arguments&&... arguments) {
    const std::size_t padding = alignment > alignof(Kind) ? alignment - alignof(Kind) : 0;
    const std::size_t block_bytes = sizeof(Kind) + padding + bytes + name.size();
    auto* block = static_cast<char*>(take_block(block_bytes));
    char* payload = block + sizeof(Kind);
    payload += -reinterpret_cast<std::uintptr_t>(payload) & (alignment - 1);
    const Room room{
        block_bytes, payload, {payload + bytes, name.copy(payload + bytes, name.size())}};
    try {
      return std::unique_ptr<Kind>(::new (block) Kind(room, std::forward<Arguments>(arguments)...));
    } catch (...) {
      give_block(block, block_bytes);
      throw;
    }
  }
  // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): make() is its operator new.
  static void operator delete(NamedWork* work, std::destroying_delete_t /*tag*/) {
    const std::size_t block_bytes = work->room_.block_bytes;
    work->~NamedWork();
    give_block(work, block_bytes);
  }

  [[nodiscard]] Operation operation() const { return operation_; }
  [[nodiscard]] std::string_view name() const { return room_.name; }
  [[nodiscard]] Description describe() const override;
  [[nodiscard]] std::string label() const override;

 protected:
  NamedWork(const Room& room, Operation operation) : room_(room), operation_(operation) {}

  [[nodiscard]] void* payload() const { return room_.payload; }

 private:
  [[nodiscard]] bool is_wanted() const final { return true; }

  const Room room_;
  const Operation operation_;
};

/// Holds a copy of a body, as the payload of a Kernel unless a subclass changes its action.
class BodyWork : public NamedWork {
 public:
  /// Calls Kind(room, erased, arguments...), with room for the body.
  template <class Kind = BodyWork, class... Arguments>
  static std::unique_ptr<Kind> make(const ErasedBody& erased, std::string_view name,
                                    Arguments&&... arguments) {
    const std::size_t alignment = std::max(erased.type.alignment, alignof(TaskOrder));
    return NamedWork::make<Kind>(name, bytes_for(erased), alignment, erased,
                                 std::forward<Arguments>(arguments)...);
  }

  BodyWork(const Room& room, const ErasedBody& erased)
      : NamedWork(room, erased.operation), late_(erased.late) {
    action = Kernel{&erased.type, payload(), erased.count};
    has_own_preparation = late_ != nullptr;
  }
  ~BodyWork() override;

  /// Copies the body, and lists the uses of its views and of the result. With `is_scanned` it
  /// clears `may_be_held` if the body may have a plain pointer.
  void capture(const ErasedBody& erased, Device location, Backend& backend, Uses& uses,
               bool is_scanned = false);

  /// Makes the captured body depend on a flag, whose use it adds to the others.
  void skip_unless(const RawArray& flag, Uses& uses);

  bool start() noexcept override;
  [[nodiscard]] Description describe() const override;

 protected:
  void after_binding() override;
  /// Null until the body has been captured.
  [[nodiscard]] const BodyType* type() const { return type_; }
  [[nodiscard]] bool is_in_users_code() const override { return in_users_code_; }
  /// Null unless this is a task or a host task.
  [[nodiscard]] TaskOrder* order() const;

 private:
  static bool is_task(Operation operation) {
    return operation == Operation::task || operation == Operation::host_task;
  }
  /// A task's order lies behind its payload, so that other work needs no room for one.
  static std::size_t offset_of_order(const BodyType& type) {
    return round_up(type.bytes, alignof(TaskOrder));
  }
  static std::size_t bytes_for(const ErasedBody& erased) {
    return is_task(erased.operation) ? offset_of_order(erased.type) + sizeof(TaskOrder)
                                     : erased.type.bytes;
  }

  std::shared_ptr<const LateDomain> late_;
  const BodyType* type_ = nullptr;
  bool in_users_code_ = false, has_order_ = false;
};

}  // namespace runnel::detail
