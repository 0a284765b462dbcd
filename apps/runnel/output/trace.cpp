#include "output/trace.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "bad_input.hpp"
#include "runnel/error.hpp"

namespace runnel::command {
namespace {

namespace fs = std::filesystem;

fs::path temporary_folder() {
  std::error_code unusable;
  const fs::path folder = fs::temp_directory_path(unusable);
  return unusable ? "/tmp" : folder;
}

}  // namespace

Trace::Trace(const fs::path& path) : folder_(Temporary::name_in(temporary_folder())) {
  const fs::path name = path.filename();
  if (name.empty() || name == "." || name == "..") {
    throw BadInput("--trace {}: expected the name of a file", path.string());
  }
  if (mkdir(folder_.path().c_str(), 0700) != 0) {
    throw BadInput("--trace: cannot make the folder {}: {}; set TMPDIR to a writable one",
                   folder_.path().string(), std::strerror(errno));
  }
  try {
    profiler_.emplace((folder_.path() / name).native());
  } catch (const Error& error) {
    throw BadInput("--trace: {}", error.what());
  }
  // The profiler has made the file, under the name that it gives this rank's trace.
  draft_.emplace(fs::directory_iterator(folder_.path())->path());
  path_ = path.parent_path() / draft_->path().filename();
  output_.emplace(path_);
}

void Trace::finish() {
  profiler_->finish();
  write_copy(*output_, draft_->path());
}

}  // namespace runnel::command
