#include "input/text_file.hpp"

#include <zlib.h>

#include "command/reading.hpp"
#include "input/limits.hpp"
#include "input/words.hpp"

namespace runnel::command {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<std::vector<double>>;

class Text : public InScratchFolder {
 protected:
  [[nodiscard]] Numbers numbers(std::string_view text) const {
    Numbers lines;
    for (TextFile input(file(text)); input.next_data_line();) {
      lines.emplace_back();
      for (Words words(input); !words.at_end();) lines.back().push_back(words.real("value"));
    }
    return lines;
  }

  [[nodiscard]] Index integer(std::string_view text) const {
    TextFile input(file(text));
    input.next_line();
    return Words(input).integer("count");
  }

  [[nodiscard]] std::string gzipped(std::string_view text) const {
    gzFile packed = gzopen(path("packed").c_str(), "wb1");
    gzwrite(packed, text.data(), static_cast<unsigned>(text.size()));
    gzclose(packed);
    return contents("packed");
  }
};

TEST_F(Text, ReadsTheSameHoweverItWasSaved) {
  const Numbers expected = {{1, 2}, {3}};
  for (const std::string& text :
       {"1 2\n3\n"s, "1 2\r\n3\r\n"s, "1 2\r3\r"s, "1 2\n3"s, "\t 1\t\t2 \n\n  \n 3\n\n"s,
        "1\xC2\xA0"s + "2\n3", "% a\n1 2 % b\n  # c\n3#d\n"s, "\xEF\xBB\xBF"s + "1 2\n3\n",
        "\xFF\xFE"s + "1\0 \0"s + "2\0\r\0\n\0"s + "3\0"s,
        "\xFE\xFF\0"s + "1\0 \0"s + "2\0%\x20\x0A\0\n\0"s + "3"s}) {
    EXPECT_EQ(numbers(text), expected) << text;
    EXPECT_EQ(numbers(gzipped(text)), expected) << text;
  }
}

TEST_F(Text, EachLineMayEndInItsOwnWay) {
  for (const char* text : {"1\r2\r3\n", "% a\n1\r2\r3\r", "1\r\n2\r3\r\n", "1\r\r\n2\n3\r"}) {
    EXPECT_EQ(numbers(text), (Numbers{{1}, {2}, {3}})) << text;
  }
}

TEST_F(Text, ALineEndOrANoBreakSpaceMayStraddleTwoChunks) {
  constexpr std::size_t chunk = 256 << 10;
  for (const std::string line_end : {"\r", "\r\n", "\r\r\n"}) {
    for (std::size_t indent = chunk - 8; indent <= chunk; ++indent) {
      TextFile input(file(std::string(indent, ' ') + "\xC2\xA0" + "1" + line_end + "2" + line_end));
      for (const Index line : {1, 2}) {
        ASSERT_TRUE(input.next_line());
        EXPECT_EQ(Words(input).integer("count"), line);
      }
      EXPECT_FALSE(input.next_line());
    }
  }
}

TEST_F(Text, ANoBreakSpaceIsASpaceInEveryEncoding) {
  for (const std::string& text :
       {"1\xA0"s + "2", "\xFF\xFE"s + "1\0\xA0\0"s + "2\0"s, "\xFE\xFF\0"s + "1\0\xA0\0"s + "2"}) {
    EXPECT_EQ(numbers(text), (Numbers{{1, 2}})) << text;
  }
}

TEST_F(Text, ACharacterMayStraddleTwoChunks) {
  constexpr std::size_t chunk = 256 << 10;
  for (std::size_t indent = chunk / 2 - 6; indent <= chunk / 2; ++indent) {
    const std::u16string wide = u"\uFEFF" + std::u16string(indent, ' ') + u"7%\U0001F600\n8";
    TextFile input(file({reinterpret_cast<const char*>(wide.data()), 2 * wide.size()}));
    ASSERT_TRUE(input.next_line());
    EXPECT_EQ(input.line().substr(indent), "7%\U0001F600");
    ASSERT_TRUE(input.next_line());
    EXPECT_EQ(input.line(), "8");
  }
  for (std::size_t indent = chunk - 4; indent <= chunk; ++indent) {
    EXPECT_EQ(numbers(std::string(indent, ' ') + "7\xA0" + "8%\xE9\n9"), (Numbers{{7, 8}, {9}}));
  }
}

TEST_F(Text, BytesThatAreNotUtf8MayStandOnlyInComments) {
  EXPECT_EQ(numbers("% Universit\xE9\n5 %" + std::string(600'000, '\xFC') + "\n6 % caf\xE9"),
            (Numbers{{5}, {6}}));
  // Windows-1252 has this byte for a dash. Dropping it would change the sign.
  const std::string message = refusal([&] { return numbers("\x96"s + "5"); });
  EXPECT_TRUE(mentions(message, "is not a number"));
  EXPECT_TRUE(mentions(message, "not ASCII"));
}

TEST_F(Text, ReadsUtf32WithAMark) {
  const std::u32string wide = U"\uFEFF4 5\n6";
  EXPECT_EQ(numbers({reinterpret_cast<const char*>(wide.data()), 4 * wide.size()}),
            (Numbers{{4, 5}, {6}}));
}

TEST_F(Text, RefusesUtf16ThatEndsInHalfACharacter) {
  EXPECT_TRUE(mentions(refusal([&] { return numbers("\xFF\xFE"s + "1\0"s + "2"); }), "cut short"));
}

TEST_F(Text, ReadsLinesThatSpanManyChunks) {
  std::string text;
  Numbers expected;
  for (const int length : {1, 200'000, 3, 70'000, 1}) {
    expected.emplace_back();
    for (int i = 0; i < length; ++i) {
      expected.back().push_back(i);
      text += std::to_string(i) + " ";
    }
    text += "\r\n";
  }
  EXPECT_TRUE(numbers(text) == expected);
  EXPECT_TRUE(numbers(gzipped(text)) == expected);
}

TEST_F(Text, ReadsEverySpellingOfANumber) {
  EXPECT_EQ(numbers("+1.5 1.5D+00 15d-1 .15E1 -2. +.5 1e-999 007"),
            (Numbers{{1.5, 1.5, 1.5, 1.5, -2, 0.5, 0, 7}}));
  EXPECT_EQ(numbers("0.15-100 -1.5+200 +1.5D-100"), (Numbers{{0.15e-100, -1.5e200, 1.5e-100}}));
  EXPECT_EQ(integer("+12"), 12);
  EXPECT_EQ(integer("1.200000000000000000e+01"), 12);
}

TEST_F(Text, RefusesWhatIsNotAFiniteNumber) {
  for (const char* word :
       {"nan", "inf", "-Infinity", "-nan(ind)", "1.#INF", "-1.#IND00", "1.#QNAN"}) {
    EXPECT_TRUE(mentions(refusal([&] { return numbers(word); }), "is not finite"));
  }
  for (const char* word : {"1e999", "-1D999", "0.2+310"}) {
    EXPECT_TRUE(mentions(refusal([&] { return numbers(word); }), "overflows a double"));
  }
  for (const char* word : {"x", "1x", "0x10", "+-1", "++1", "+", "1e", "1.2.3", "1-2", "1-200",
                           "1.5-020", "1.5e1-200"}) {
    EXPECT_TRUE(mentions(refusal([&] { return numbers(word); }), "is not a number"));
  }
  EXPECT_TRUE(mentions(refusal([&] { return numbers("1\n\n2,5"); }), "input:3: the value '2,5'"));
  EXPECT_TRUE(mentions(refusal([&] { return numbers("2,5"); }), "decimal point"));
  EXPECT_TRUE(mentions(refusal([&] { return numbers("\u22121"); }), "not ASCII"));
  EXPECT_TRUE(mentions(refusal([&] { return integer("2.5"); }), "not a whole number"));
  EXPECT_TRUE(mentions(refusal([&] { return integer("2.000"); }), "thousands"));
  EXPECT_TRUE(mentions(refusal([&] { return integer("99999999999999999999"); }), "too large"));
}

TEST_F(Text, RefusesWhatIsNotText) {
  EXPECT_TRUE(mentions(refusal([&] { return TextFile(path("absent")); }), "No such file"));
  EXPECT_TRUE(mentions(refusal([&] { return TextFile(path(".")); }), "folder"));
  EXPECT_TRUE(mentions(refusal([&] { return numbers("\x7F\0\1"s); }), "not a text file"));
  EXPECT_TRUE(mentions(refusal([&] { return numbers("BZh91AY"); }), "bzip2"));
}

TEST_F(Text, RefusesGzipThatIsCutShortOrDamaged) {
  std::string packed = gzipped("1 2\n3\n");
  const std::string cut = packed.substr(0, packed.size() - 3);
  EXPECT_TRUE(mentions(refusal([&] { return numbers(cut); }), "cut short"));
  packed[packed.size() - 6] ^= 1;  // Within the checksum.
  EXPECT_TRUE(mentions(refusal([&] { return numbers(packed); }), "damaged"));
}

TEST_F(Text, RefusesALineBeyondTheLimit) {
  const std::string mebibyte = gzipped(std::string(1 << 20, ' '));
  std::string packed = gzipped("1\n");
  for (std::size_t i = 0; i <= max_line_bytes >> 20; ++i) packed += mebibyte;
  EXPECT_TRUE(mentions(refusal([&] { return numbers(packed); }), "input:2: the line passes"));
}

}  // namespace
}  // namespace runnel::command
