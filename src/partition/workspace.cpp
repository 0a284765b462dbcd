#include "partition/workspace.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <utility>

#include "backend/backend.hpp"
#include "core/errors.hpp"

namespace runnel::detail {

Workspace::Workspace() : primitives_(host_primitives()) {}

Workspace::Workspace(Job& job, std::span<std::byte> scratch, bool results_on_host)
    : job_(is_host(job.device()) ? nullptr : &job),
      device_(job.device()),
      primitives_(backend_of(device_).runs_on_cpu() ? host_primitives() : gpu_primitives()),
      stream_(job.stream()),
      results_on_host_(results_on_host && job_ != nullptr) {
  if (scratch.empty()) return;
  void* start = scratch.data();
  capacity_ = scratch.size();
  given_ = static_cast<std::byte*>(std::align(scratch_alignment, 0, start, capacity_));
}

Workspace::Scope::Scope(Workspace& work)
    : work_(work),
      used_(work.used_),
      buffers_(work.buffers_.size()),
      exceptions_(std::uncaught_exceptions()) {}

Workspace::Scope::~Scope() {
  // The stream orders the reuse of given scratch. Memory that goes back to a pool, as the inputs
  // do too after an exception, must be idle.
  if (work_.buffers_.size() > buffers_ || std::uncaught_exceptions() > exceptions_) {
    try {
      work_.synchronize();
    } catch (const Error&) {
      // A lost device runs nothing more, and the job reports it when it ends.
    }
  }
  work_.buffers_.resize(buffers_);
  work_.used_ = used_;
}

Workspace& Workspace::host() {
  if (on_host()) return *this;
  if (!host_) host_ = std::make_unique<Workspace>();
  return *host_;
}

std::size_t Workspace::available() const {
  // At least half of the pool is left for results and for other work.
  if (capacity_ == 0) {
    capacity_ = std::max(least_scratch, job_ != nullptr ? job_->share_of_free_memory()
                                                        : available_bytes(device_) / 2);
  }
  return capacity_ - used_;
}

std::byte* Workspace::take_bytes(std::size_t bytes) {
  bytes = std::max<std::size_t>(divide_up(bytes, scratch_alignment), 1) * scratch_alignment;
  const bool surely_fits = given_ == nullptr && used_ + bytes <= least_scratch;
  if (!surely_fits && bytes > available()) {
    throw_error(ErrorCode::out_of_memory,
                "partitioning: a step needs {} bytes of scratch on {}, where {} of {} are left; "
                "give a larger scratch, or free memory there",
                bytes, device_.id(), available(), capacity_);
  }
  std::byte* data = given_ != nullptr
                        ? given_ + used_
                        : buffers_.emplace_back(device_, bytes, "scratch for partitioning").data();
  used_ += bytes;
  peak_ = std::max(peak_, used_);
  return data;
}

Count* Workspace::take_counter(unsigned char byte) {
  auto* counter = take<Count>(1);
  fill(counter, byte, sizeof(Count));
  return counter;
}

bool Workspace::may_view(const Table& table) const {
  if (on_host() || table.find(device_) != nullptr) return true;
  return given_ == nullptr && !results_on_host_ && table.size().bytes() <= available() / 2;
}

/// Scratch from the pool is taken step by step, so results must leave it the room it has planned
/// on.
bool Workspace::crowds_scratch(std::size_t bytes) {
  if (on_host() || given_ != nullptr || capacity_ == 0) return false;
  result_bytes_ += bytes;
  return result_bytes_ > capacity_ / 2 && available_bytes(device_) < bytes + available();
}

TablePointer Workspace::try_result(const Frame& frame, TableSize size) {
  if (results_on_host_ || crowds_scratch(size.bytes())) return nullptr;
  std::optional<Buffer> memory = on_host() ? Buffer(device_, size.bytes(), "an index space")
                                           : Buffer::try_allocate(device_, size.bytes());
  return memory ? std::make_shared<Table>(frame, size, std::move(*memory)) : nullptr;
}

NativeStream Workspace::busy_stream() {
  is_idle_ = false;
  return stream_;
}

void Workspace::launch(std::size_t number, const void* kernel, Count count) {
  if (count > 0) primitives_.launch(busy_stream(), number, kernel, count);
}

void Workspace::fill(void* data, unsigned char byte, std::size_t bytes) {
  primitives_.fill(busy_stream(), data, byte, bytes);
}

void Workspace::scan(Count* numbers, Count count) {
  const std::size_t bytes = primitives_.scan_bytes(count + 1);
  const WorkArea area{bytes == 0 ? nullptr : take_bytes(bytes), bytes};
  primitives_.scan(busy_stream(), numbers, count + 1, area);
}

void Workspace::sort(SortBuffers& buffers, Count count, BitRange bits) {
  const Scope scope(*this);
  const std::size_t bytes = primitives_.sort_bytes(count, bits, buffers.values != nullptr);
  primitives_.sort(busy_stream(), buffers, count, bits, {take_bytes(bytes), bytes});
}

void Workspace::copy_out(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  job_ != nullptr ? job_->copy_to_host(to, from, bytes) : (void)std::memcpy(to, from, bytes);
  is_idle_ = true;
}

void Workspace::copy_in(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  job_ != nullptr ? job_->copy_to_device(to, from, bytes) : (void)std::memcpy(to, from, bytes);
  is_idle_ = true;
}

Count Workspace::read(const Count* number) {
  Count value = 0;
  copy_out(&value, number, sizeof value);
  return value;
}

void Workspace::synchronize() {
  if (job_ != nullptr && !is_idle_) job_->synchronize();
  is_idle_ = true;
}

PartitionReport Workspace::report() const {
  const Index tiles = tiles_ + (host_ && !reason_.empty() ? host_->tiles_ : 0);
  if (on_host()) return {PartitionPath::host, reason_, tiles, 0};
  if (reason_.empty()) return {PartitionPath::device, {}, tiles, peak_};
  return {peak_ == 0 ? PartitionPath::host : PartitionPath::mixed, reason_, tiles, peak_};
}

}  // namespace runnel::detail
