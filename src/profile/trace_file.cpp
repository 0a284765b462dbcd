#include "profile/trace_file.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "core/errors.hpp"
#include "core/ranks.hpp"
#include "profile/trace_events.hpp"

namespace runnel::detail {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

}  // namespace

TraceFile::TraceFile(std::string_view path, const char* asker)
    : asker_(asker), rank_(world_rank()) {
  std::error_code ignored;
  // The program may change its directory before the trace is written.
  std::filesystem::path place = path.empty() ? "" : std::filesystem::absolute(path, ignored);
  if (rank_ && place.has_filename()) {
    place.replace_extension(std::to_string(*rank_) + place.extension().string());
  }
  path_ = place.string();
  if (!File(std::fopen(path_.c_str(), "ae"), std::fclose)) refuse();
}

void TraceFile::refuse() const {
  throw_error(ErrorCode::invalid_argument, "{}: cannot write the trace to '{}': {}", asker_, path_,
              std::generic_category().message(errno));
}

void TraceFile::write(const Profile& profile) const {
  const File file(std::fopen(path_.c_str(), "we"), std::fclose);
  if (!file) refuse();
  write_trace_events(file.get(), profile, rank_);
  if (std::fflush(file.get()) != 0 || std::ferror(file.get()) != 0) refuse();
}

}  // namespace runnel::detail
