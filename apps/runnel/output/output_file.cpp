#include "output/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "bad_input.hpp"

namespace runnel::command {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using Stream = std::unique_ptr<std::FILE, Close>;

void fill(const Stream& stream, const std::function<void(std::FILE*)>& contents) {
  contents(stream.get());
  check(std::fflush(stream.get()) == 0 && std::ferror(stream.get()) == 0);
}

// Written only while the handler is not installed.
char draft_path[PATH_MAX];

void remove_draft_and_end(int signal) {
  unlink(draft_path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// A new file beside a target. It is removed unless it replaces the target, even on a signal.
class Draft {
 public:
  explicit Draft(const fs::path& target) {
    const fs::path path =
        target.parent_path() / fmt::format(".runnel-{}-{:08x}", getpid(), std::random_device{}());
    draft_path[path.native().copy(draft_path, PATH_MAX - 1)] = '\0';
    stream_.reset(std::fopen(path.c_str(), "wxe"));
    check(stream_ != nullptr);
    for (auto& [signal, previous] : handlers_) {
      previous = std::signal(signal, remove_draft_and_end);
      if (previous == SIG_IGN) std::signal(signal, SIG_IGN);
    }
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    unlink(draft_path);
    for (const auto& [signal, previous] : handlers_) std::signal(signal, previous);
  }

  [[nodiscard]] const Stream& stream() const { return stream_; }

  void replace(const fs::path& target) const {
    const int descriptor = fileno(stream_.get());
    // Some file systems have no permissions to keep, so a failure here does not matter.
    if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(descriptor, old.st_mode & 0777);
    check(fsync(descriptor) == 0 || errno == EINVAL);
    check(std::rename(draft_path, target.c_str()) == 0);
  }

 private:
  Stream stream_;
  std::array<std::pair<int, void (*)(int)>, 4> handlers_ = {
      {{SIGINT, nullptr}, {SIGTERM, nullptr}, {SIGHUP, nullptr}, {SIGXFSZ, nullptr}}};
};

/// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

bool is_standard_output(const struct stat& file) {
  struct stat output {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  try {
    if (struct stat status{}; stat(path_.c_str(), &status) == 0) {
      if (S_ISDIR(status.st_mode)) throw BadInput("{}: this is a folder, not a file", path_);
      check(access(path_.c_str(), W_OK) == 0);
      if (!S_ISREG(status.st_mode)) return;
      if (is_standard_output(status)) {
        throw BadInput("{}: the report goes to this file too; name another", path_);
      }
    } else {
      check(errno == ENOENT && !path_.empty());
    }
    target_ = follow_links(path_);
    const Draft trial(target_);
  } catch (const std::system_error& error) {
    throw BadInput("{}: cannot be written: {}", path_, error.code().message());
  }
}

void OutputFile::write(const std::function<void(std::FILE*)>& contents) const {
  try {
    if (target_.empty()) {
      const Stream stream(std::fopen(path_.c_str(), "we"));
      check(stream != nullptr);
      fill(stream, contents);
    } else {
      const Draft draft(target_);
      fill(draft.stream(), contents);
      draft.replace(target_);
    }
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), fmt::format("{}: cannot be written", path_));
  }
}

void write_vector(const OutputFile& file, std::span<const double> values) {
  file.write([&](std::FILE* stream) {
    fmt::print(stream, "%%MatrixMarket matrix array real general\n{} 1\n", values.size());
    for (const double value : values) {
      char line[32];
      char* end = std::to_chars(line, line + sizeof line - 1, value).ptr;
      *end++ = '\n';
      check(std::fwrite(line, end - line, 1, stream) == 1);
    }
  });
}

}  // namespace runnel::command
