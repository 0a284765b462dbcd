// Below MPI_THREAD_MULTIPLE, the main thread polls until an exchange's messages are posted. It
// might as well pack and unpack them, which on the host saves two changes of thread an exchange.
#pragma once

#include "core/runnable.hpp"
#include "runnel/config.hpp"

namespace runnel::detail {

/// While one lives, this thread's loops on the host count as Runnel's own, and the thread runs
/// each at once if it is ready. They must run none of the program's code.
class OwnLoops {
 public:
  explicit OwnLoops(bool is_polling_thread);
  OwnLoops(const OwnLoops&) = delete;
  OwnLoops& operator=(const OwnLoops&) = delete;
  ~OwnLoops();

 private:
  const bool outer_;
};

/// Such loops that this thread makes ready while one lives are run by it as that ends. So it must
/// not wait meanwhile, nor hold a lock at the end.
class RUNNEL_API ResumedLoops {
 public:
  ResumedLoops();
  ResumedLoops(const ResumedLoops&) = delete;
  ResumedLoops& operator=(const ResumedLoops&) = delete;
  ~ResumedLoops();

  void add(Runnable& lane);

 private:
  ResumedLoops* const outer_;
  Runnable* first_ = nullptr;
};

}  // namespace runnel::detail
