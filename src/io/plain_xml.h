#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skippr {

/// Scans the plainest XML, several times as fast as expat: printable ASCII on one line, with no
/// references, comments or CDATA. It declines all else, well-formed or not.
class PlainXmlScanner {
 public:
  struct Event {
    enum class Kind : std::uint8_t { kStart, kText, kEnd };

    Kind kind = Kind::kStart;
    /// For a start, the name, which a zero follows.
    std::string_view text;
    std::size_t first_attribute = 0;
  };

  /// `text` must last until the next call.
  void set_text(const std::string& text);

  /// The length of the whole element at `offset`, or 0 if there is none that is plain.
  std::size_t scan(std::size_t offset);

  /// Those of the element that was scanned last.
  std::span<const Event> events() const { return events_; }

  /// Names and values in turn, and then a null.
  const char** attributes_of(const Event& start) { return &attributes_[start.first_attribute]; }

 private:
  // Each of these returns where it stopped, or null to decline.
  const char* scan_element(const char* at, int depth);
  const char* scan_attribute(const char* at, std::size_t first);
  const char* scan_content(const char* at, int depth);

  /// The same characters in `copy_`, with a zero after them.
  std::string_view terminated(const char* begin, const char* end);

  const char* text_ = nullptr;
  std::string copy_;
  std::vector<Event> events_;
  std::vector<const char*> attributes_;
};

}  // namespace skippr
