// Keeping signals away from the threads that Runnel causes to start.
#pragma once

#include <csignal>
#include <initializer_list>

namespace runnel::detail {

/// While this lives, the calling thread blocks every signal but those of its own faults. A thread
/// that it starts meanwhile, itself or through a library, goes on blocking them.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS}) {
      sigdelset(&all, fault);
    }
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace runnel::detail
