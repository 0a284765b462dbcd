#include "plot/svg.hpp"

#include <fmt/format.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cmath>

namespace runnel::command {
namespace {

/// What XML cannot hold becomes U+FFFD. A text that is too long loses its start.
std::string as_xml_text(std::string_view bytes, int most_letters) {
  auto text = icu::UnicodeString::fromUTF8({bytes.data(), static_cast<int>(bytes.size())});
  if (text.countChar32() > most_letters) {
    text.replace(0, text.moveIndex32(text.length(), -most_letters), u'\u2026');
  }
  text.findAndReplace(u"&", u"&amp;").findAndReplace(u"<", u"&lt;").findAndReplace(u">", u"&gt;");
  text.findAndReplace(u"\uFFFE", u"\uFFFD").findAndReplace(u"\uFFFF", u"\uFFFD");
  std::string xml;
  return text.toUTF8String(xml);
}

}  // namespace

std::string as_svg(std::string_view title, const std::vector<Panel>& panels) {
  constexpr double margin = 20, top = 66, letter_width = 9;
  const double width = static_cast<double>(panels.size()) * (panel_side + margin) + margin;
  const double height = top + std::ranges::max(panels, {}, &Panel::height).height + margin;
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1:.0f}' "
      "viewBox='0 0 {0} {1:.0f}' font-family='sans-serif' font-size='13' fill='#222'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n"
      "<text x='{2}' y='28' font-size='15' font-weight='bold'>{3}</text>\n",
      width, height, margin, as_xml_text(title, static_cast<int>(width / letter_width) - 6));
  double left = margin;
  for (const Panel& panel : panels) {
    svg += fmt::format("<g transform='translate({} {})'>\n<text y='-12'>{}</text>\n{}</g>\n", left,
                       top, as_xml_text(panel.caption, 200), panel.shapes);
    left += panel_side + margin;
  }
  return svg + "</svg>\n";
}

std::string fill_of_piece(Index piece) {
  constexpr double golden_angle = 137.508;
  return fmt::format("hsl({:.0f},60%,{}%)",
                     std::fmod(205 + golden_angle * static_cast<double>(piece), 360),
                     55 + piece % 3 * 9);
}

}  // namespace runnel::command
