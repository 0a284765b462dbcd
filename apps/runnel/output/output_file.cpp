#include "output/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <memory>
#include <system_error>
#include <utility>

#include "bad_input.hpp"
#include "output/temporary.hpp"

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

/// A new file beside a target. It is removed unless it replaces the target, even on a signal.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : file_(Temporary::name_in(target.parent_path())),
        stream_(std::fopen(file_.path().c_str(), "wxe")) {
    check(stream_ != nullptr);
  }

  [[nodiscard]] const Stream& stream() const { return stream_; }

  void replace(const fs::path& target) const {
    const int descriptor = fileno(stream_.get());
    // Some file systems have no permissions to keep, so a failure here does not matter.
    if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(descriptor, old.st_mode & 0777);
    check(fsync(descriptor) == 0 || errno == EINVAL);
    check(std::rename(file_.path().c_str(), target.c_str()) == 0);
  }

 private:
  Temporary file_;
  Stream stream_;
};

/// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

/// Why a rename over a writable file would fail, although a draft can be made beside it.
std::string_view why_irreplaceable(const fs::path& target) {
  struct statx file {};
  if (statx(AT_FDCWD, target.c_str(), 0, STATX_UID, &file) != 0) return {};
  if ((file.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) return "it is a mount point";
  if ((file.stx_attributes & STATX_ATTR_APPEND) != 0) return "it is append-only";
  struct stat folder {};
  check(stat((target.parent_path() / ".").c_str(), &folder) == 0);
  const uid_t user = geteuid();
  const bool entitled = user == 0 || user == file.stx_uid || user == folder.st_uid;
  return (folder.st_mode & S_ISVTX) == 0 || entitled ? ""
                                                     : "it is another user's, in a sticky folder";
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
      if (S_ISSOCK(status.st_mode)) throw BadInput("{}: this is a socket, not a file", path_);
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
    if (const auto why = why_irreplaceable(target_); !why.empty()) {
      throw BadInput("{}: cannot be replaced, since {}; name another file", path_, why);
    }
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

bool is_same_place(const std::string& one, const std::string& other) {
  const auto place_of = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  return !place_of(one).empty() && place_of(one) == place_of(other);
}

void write_copy(const OutputFile& file, const fs::path& source) {
  file.write([&](std::FILE* stream) {
    const Stream from(std::fopen(source.c_str(), "re"));
    check(from != nullptr);
    char block[1 << 16];
    while (const std::size_t bytes = std::fread(block, 1, sizeof block, from.get())) {
      check(std::fwrite(block, bytes, 1, stream) == 1);
    }
    check(std::ferror(from.get()) == 0);
  });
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
