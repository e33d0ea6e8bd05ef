// The input is a file's name on a line, then the file, whose compression, byte-order mark and
// format are to be detected.

#include "base/text.h"
#include "decode/formats/parquet_file.h"
#include "decode/input/encoding.h"
#include "schema/names.h"
#include "support/fuzz.h"
#include "support/transcript.h"

namespace skippr::fuzz {
namespace {

void require_sound_text(std::string_view bytes) {
  require(is_utf8(escape_invalid_utf8(bytes)), "escaped bytes are UTF-8");
  const std::string shown = printable(bytes);
  require(is_utf8(shown) && !shown.contains('\x1b'), "printable text has no escape character");
  require(display_width(abbreviate(shown, 10)) <= 10, "abbreviated text fits");
  const std::string name = column_name(bytes);
  require(!name.empty() && is_utf8(name), "any key gives a name");
  require_same(column_name(name), name, "a column's name stands for itself");
}

/// Reading a large expansion several times over would only slow the search.
bool expands_far(std::string_view content, const std::string& name) {
  const ReadOptions options;
  const auto reader = open_bytes(content, options, name);
  reader->next(kWhole);
  return reader->position().bytes > 4096 + (4 * std::ssize(content));
}

}  // namespace

void check_input(std::string_view input) {
  const std::string name = take_line(input);
  require_sound_text(name);
  if (is_parquet(input)) return;  // Arrow's to parse.
  if (unless_refused([&] { return expands_far(input, name); }).value_or(true)) return;
  require_cuts_not_to_matter(input, {}, name);
}

}  // namespace skippr::fuzz
