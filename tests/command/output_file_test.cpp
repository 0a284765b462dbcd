#include "output/output_file.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "command/reading.hpp"
#include "input/row_values.hpp"

namespace runnel::command {
namespace {

namespace fs = std::filesystem;
using Output = InScratchFolder;
using OutputDeathTest = InScratchFolder;

void write_new(std::FILE* stream) { std::fputs("new", stream); }

TEST_F(Output, AVectorReadsBackExactly) {
  const std::vector<double> values = {0.1, -1.0 / 3, -1.7976931348623157e308, 5e-324, 0};
  write_vector(OutputFile(path("x")), values);
  EXPECT_EQ(read_right_hand_side(path("x"), std::ssize(values)), values);
  EXPECT_EQ(count_files(), 1);
}

TEST_F(Output, CheckingAPathLeavesNoTrace) {
  const OutputFile unused(path("x"));
  EXPECT_EQ(count_files(), 0);
}

TEST_F(Output, AnUnwritablePathIsRefusedAtOnce) {
  for (const std::string& name :
       {path("absent/x"), path("."), file("") + "/x", std::string(), path(std::string(300, 'x'))}) {
    EXPECT_NE(refusal([&] { return OutputFile(name); }), "(accepted)") << name;
  }
}

TEST_F(Output, ASocketIsRefusedAtOnce) {
  ASSERT_EQ(mknod(path("x").c_str(), S_IFSOCK | 0600, 0), 0);
  EXPECT_TRUE(mentions(refusal([&] { return OutputFile(path("x")); }), "socket"));
}

TEST_F(Output, AnotherUsersFileInAStickyFolderIsRefusedAtOnce) {
  fs::permissions(file("old", "x"), fs::perms::all);
  fs::permissions(path("."), fs::perms::all | fs::perms::sticky_bit);
  if (geteuid() != 0 || seteuid(65534) != 0) GTEST_SKIP() << "only root can act as two users";
  const std::string message = refusal([&] { return OutputFile(path("x")); });
  ASSERT_EQ(seteuid(0), 0);
  EXPECT_TRUE(mentions(message, "sticky"));
}

TEST_F(Output, ReplacesTheTargetOfALinkAndKeepsItsPermissions) {
  const auto permissions = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file("old", "target"), permissions);
  fs::create_symlink("target", path("link"));
  OutputFile(path("link")).write(write_new);
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(contents("target"), "new");
  EXPECT_EQ(fs::status(path("target")).permissions(), permissions);
}

TEST_F(Output, AFailedWriteLeavesTheOldFile) {
  const OutputFile output(file("old", "x"));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit two_bytes{2, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &two_bytes);
  EXPECT_THROW(output.write(write_new), std::system_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(contents("x"), "old");
  EXPECT_EQ(count_files(), 1);
}

TEST_F(OutputDeathTest, AnInterruptLeavesTheOldFile) {
  GTEST_FLAG_SET(death_test_style, "fast");  // The child must work in this same folder.
  const OutputFile output(file("old", "x"));
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) {
    const auto interrupted = [signal](std::FILE* stream) {
      write_new(stream);
      std::fflush(stream);
      std::raise(signal);
    };
    const auto handler = std::signal(signal, SIG_DFL);
    EXPECT_EXIT(output.write(interrupted), testing::KilledBySignal(signal), "");
    std::signal(signal, handler);
    EXPECT_EQ(contents("x"), "old");
    EXPECT_EQ(count_files(), 1);
  }
}

}  // namespace
}  // namespace runnel::command
