#include "queue/copy_in.hpp"

#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"
#include "queue/submit.hpp"

namespace runnel::detail {

Event copy_in(const Queue& queue, const RawArray& to, const void* from,
              const LaunchOptions& options) {
  struct CopyIn final : NamedWork {
    explicit CopyIn(const Room& room) : NamedWork(room, Operation::copy) {}
  };
  check_may_submit(Operation::copy);
  auto work = NamedWork::make<CopyIn>(options.name, 0, 1);
  work->action = Copy{nullptr, from, to.size() * to.element_bytes()};
  work->depend_on(options.after);
  Uses uses;
  uses.push_back(use_of(to, Access::overwrite, &work->as<Copy>().to));
  return with_hooks(
      &queue, queue.device(), *work, options.name, [] {},
      [&] { return state_of(queue).submit(std::move(work), uses, queue.device()); });
}

}  // namespace runnel::detail
