#include "backend/emulated/faults.hpp"

#include <atomic>

#include "core/errors.hpp"

namespace runnel::detail {
namespace {

std::atomic<Fault> planned = Fault::call;
std::atomic<int> countdown = 0;  // Nothing is planned unless it is positive.
std::atomic<bool> struck = false;
thread_local int calls_under_way = 0;

bool strikes() {
  if (countdown.load(std::memory_order_relaxed) <= 0 || --countdown != 0) return false;
  return struck = true;
}

}  // namespace

void plan_fault(Fault fault, int n) {
  struck = false;
  planned = fault;
  countdown = n;
}

bool fault_has_struck() { return struck; }

bool allocation_is_to_fail() {
  return planned != Fault::call && (strikes() || (planned == Fault::allocations && struck));
}

void count_call(const char* doing) {
  if (planned != Fault::call || calls_under_way > 0 || !strikes()) return;
  throw_error(ErrorCode::task_failed, "{} on an emulated device: a planned fault", doing);
}

WithinCall::WithinCall() { ++calls_under_way; }
WithinCall::~WithinCall() { --calls_under_way; }

}  // namespace runnel::detail
