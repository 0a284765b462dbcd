#pragma once

#include <string_view>

#include "array/task_order.hpp"
#include "array/tracked_work.hpp"
#include "runnel/queue.hpp"

namespace runnel::detail {

std::string_view name_of(Operation operation);

/// An operation that the user, or a plugin, knows by kind and name.
class NamedWork : public TrackedWork {
 public:
  /// Keeps `extra_bytes` for a body, at payload().
  NamedWork(Operation operation, std::string_view name, std::size_t extra_bytes = 0,
            std::size_t alignment = 1);
  ~NamedWork() override;

  [[nodiscard]] Operation operation() const { return operation_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] Description describe() const override;
  [[nodiscard]] std::string label() const override;

 protected:
  [[nodiscard]] void* payload() const { return storage_ + payload_offset_; }

 private:
  [[nodiscard]] bool is_wanted() const final { return true; }

  Operation operation_;
  std::uint32_t payload_offset_ = 0;
  std::size_t storage_bytes_;
  std::string_view name_;
  std::byte* storage_ = inline_storage_;
  alignas(16) std::byte inline_storage_[128];  // A BodyWork then fills a block of 512 bytes.
};

/// Holds a copy of a body, as the payload of a Kernel unless a subclass changes its action.
class BodyWork : public NamedWork {
 public:
  BodyWork(const ErasedBody& erased, std::string_view name);
  ~BodyWork() override;

  /// Copies the body, and lists the uses of its views and of the result.
  void capture(const ErasedBody& erased, Device location, const Backend& backend, Uses& uses);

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
  std::shared_ptr<const LateDomain> late_;
  const BodyType* type_ = nullptr;
  bool in_users_code_ = false, has_order_ = false;
};

}  // namespace runnel::detail
