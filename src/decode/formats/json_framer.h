#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "decode/formats/chunk.h"

namespace skippr {

/// Finds where JSON records begin and end without parsing them: lines, concatenated or indented
/// documents, and the elements of top-level arrays. With a JsonShape::header, arrays are records
/// too. A record whose brackets or quotes do not balance ends with its line and the lines indented
/// under it, so it costs no other record.
///
/// The splitter and the parser both frame with this class, which is why the records of a file do
/// not depend on where it was cut.
class JsonFramer {
 public:
  /// `complete` says that nothing follows `text`. The text must begin between records.
  JsonFramer(std::string_view text, JsonShape layout, int max_nesting, bool complete)
      : text_(text), layout_(std::move(layout)), max_nesting_(max_nesting), complete_(complete) {}

  /// Moves past what separates records. False if none is left.
  bool seek();

  /// The rest of the current line if it has the look of one object. If it parses as one, skip() it:
  /// take() would give the same, more slowly.
  std::string_view guess_line() const;
  void skip(std::string_view record) { at_ += record.size(); }

  /// The same for a valid object that starts here, if what follows lets it be a record.
  bool try_to_skip(std::string_view object);

  /// Moves past the current record and returns it, or nothing if the text ends too soon to tell.
  std::optional<std::string_view> take();

  /// Whether the record just taken did not balance.
  bool was_broken() const { return was_broken_; }

  /// Whether `record`, just taken, had its line to itself.
  bool filled_its_line(std::string_view record) const;

  /// Whether `record`, just taken and not valid, has run on into later elements of its array.
  /// Nothing then tells where they begin and end.
  bool overran_its_element(std::string_view record) const;

  std::size_t position() const { return at_; }
  const JsonShape& layout() const { return layout_; }

 private:
  struct Scan;

  Scan scan_value() const;
  Scan scan_container() const;
  Scan scan_container(auto cpu) const;
  Scan check_follower(std::size_t end) const;
  Scan end_of_broken_record() const;
  Scan ran_out() const;
  bool opens_next_record(std::size_t line_break) const;
  bool is_at_row() const { return layout_.header && text_[at_] == '['; }
  std::size_t indent_before(std::size_t position) const;

  std::string_view text_;
  JsonShape layout_;
  int max_nesting_;
  bool complete_;
  std::size_t at_ = 0;
  bool was_broken_ = false;
};

/// The length of the longest prefix of `text` that is whole records, or 0. Updates `layout` to the
/// state there.
std::size_t last_json_boundary(std::string_view text, JsonShape& layout, int max_nesting);

/// Whether the records of a file that starts with `head` stand in top-level arrays.
bool holds_json_arrays(std::string_view head);

}  // namespace skippr
