#include "core/ranks.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "core/errors.hpp"
#include "core/known_settings.hpp"

namespace runnel::detail {
namespace {

std::optional<int> number_in(const char* variable, int least = 0) {
  if (variable == nullptr) return std::nullopt;
  const auto number = number_setting(variable, least, 1'000'000'000);
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// Flux does not say, so the ranks are taken to be spread evenly.
int flux_local_count() {
  const int machines = number_in("FLUX_JOB_NNODES", 1).value_or(1);
  return (number_in("FLUX_JOB_SIZE", 1).value_or(1) + machines - 1) / machines;
}

/// Slurm lists every machine's count: "4(x2),3" is two machines of four ranks and one of three. A
/// batch script has a local id but no such list, and is alone.
int slurm_local_count() {
  const auto list = text_setting("SLURM_STEP_TASKS_PER_NODE");
  if (!list) return 1;
  std::string_view rest = *list;
  const auto skip = [&](std::string_view mark) {
    const bool found = rest.starts_with(mark);
    if (found) rest.remove_prefix(mark.size());
    return found;
  };
  const auto take_count = [&](int& count) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), count);
    rest.remove_prefix(end - rest.data());
    return error == std::errc{} && count > 0;
  };
  const int machine = number_in("SLURM_NODEID").value_or(0);
  for (int ahead = machine, ranks = 0; take_count(ranks);) {
    int machines = 1;
    if (skip("(x") && !(take_count(machines) && skip(")"))) break;
    if (ahead < machines) return ranks;
    ahead -= machines;
    if (!skip(",")) break;
  }
  throw_error(ErrorCode::invalid_argument,
              "SLURM_STEP_TASKS_PER_NODE is '{}', which has no count for machine {}; it should "
              "look like 4(x2),3",
              *list, machine);
}

/// The names of a launcher's variables; null where it has none.
struct JobLauncher {
  const char *rank, *size, *local_rank, *local_count;
  int (*work_out_local_count)() = nullptr;
};

// Slurm is last, since another launcher inside its allocation inherits its variables. PMI_RANK
// comes from MPICH's Hydra, but also from launchers that have their own name for the local rank.
constexpr JobLauncher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {nullptr, nullptr, "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
    {"PALS_RANKID", "PALS_WORLD_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", nullptr, flux_local_count},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", nullptr, slurm_local_count}};

}  // namespace

std::optional<int> world_rank() {
  for (const JobLauncher& launcher : launchers) {
    const auto rank = number_in(launcher.rank);
    if (!rank) continue;
    const auto size = text_setting(launcher.size);
    const bool is_batch_script = !size && &launcher == std::end(launchers) - 1;
    return size == "1" || is_batch_script ? std::nullopt : rank;
  }
  return std::nullopt;
}

int local_rank() {
  for (const JobLauncher& launcher : launchers) {
    if (const auto rank = number_in(launcher.local_rank)) return *rank;
  }
  return 0;
}

int local_rank_count() {
  for (const JobLauncher& launcher : launchers) {
    const auto rank = number_in(launcher.local_rank);
    if (!rank) continue;
    const int count = launcher.work_out_local_count != nullptr
                          ? launcher.work_out_local_count()
                          : number_in(launcher.local_count, 1).value_or(1);
    return std::max(count, *rank + 1);
  }
  return 1;
}

std::optional<bool> mpi_is_declared_gpu_aware() {
  enum Choice { automatic, on, off };
  const int choice = setting::gpu_aware_mpi().value_or(automatic);
  return choice == automatic ? std::nullopt : std::optional(choice == on);
}

}  // namespace runnel::detail
