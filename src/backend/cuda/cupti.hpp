// CUPTI, loaded at run time.
#pragma once

#include <cupti.h>

#include <string>

namespace runnel::detail {

#define RUNNEL_CUPTI_FUNCTIONS(X)   \
  X(cuptiGetResultString)           \
  X(cuptiGetVersion)                \
  X(cuptiGetTimestamp)              \
  X(cuptiSubscribe)                 \
  X(cuptiUnsubscribe)               \
  X(cuptiGetCallbackName)           \
  X(cuptiEnableCallback)            \
  X(cuptiActivityRegisterCallbacks) \
  X(cuptiActivityEnable)            \
  X(cuptiActivityDisable)           \
  X(cuptiActivityFlushAll)          \
  X(cuptiActivityGetNextRecord)     \
  X(cuptiActivityGetNumDroppedRecords)

struct Cupti {
  /// Loads the library.
  Cupti();

#define RUNNEL_DECLARE(name) decltype(&::name) name = nullptr;
  RUNNEL_CUPTI_FUNCTIONS(RUNNEL_DECLARE)
#undef RUNNEL_DECLARE

  [[nodiscard]] std::string describe(CUptiResult result) const;
  /// Whether this version loses memory with each launch of a thread that also makes graphs.
  [[nodiscard]] bool leaks_beside_graphs() const;

  std::string why_none;  ///< Empty if the functions are there.
};

}  // namespace runnel::detail
