// The input is four lines, each the XML of one part: a sheet, the shared strings, the styles and
// the workbook. They are zipped here, or no change to them would get past the archive's checksums.

#include <string>

#include <archive.h>
#include <archive_entry.h>

#include "support/fuzz.h"
#include "support/transcript.h"

namespace skippr::fuzz {
namespace {

constexpr std::string_view kPackageLinks =
    R"(<r><Relationship Id="a" Type="/officeDocument" Target="xl/workbook.xml"/></r>)";
constexpr std::string_view kWorkbookLinks =
    R"(<r><Relationship Id="a" Type="/worksheet" Target="sheet.xml"/>
          <Relationship Id="b" Type="/sharedStrings" Target="strings.xml"/>
          <Relationship Id="c" Type="/styles" Target="styles.xml"/></r>)";

void add_member(archive* zip, const char* name, std::string_view content) {
  archive_entry* entry = archive_entry_new();
  archive_entry_set_pathname(entry, name);
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_entry_set_size(entry, std::ssize(content));
  require(archive_write_header(zip, entry) == ARCHIVE_OK, "a member is written");
  archive_write_data(zip, content.data(), content.size());
  archive_entry_free(entry);
}

std::string zip_parts(std::string_view input) {
  std::string bytes((2 * input.size()) + (16 << 10), '\0');
  std::size_t size = 0;
  archive* zip = archive_write_new();
  archive_write_set_format_zip(zip);
  archive_write_zip_set_compression_store(zip);
  archive_write_set_bytes_per_block(zip, 0);
  archive_write_open_memory(zip, bytes.data(), bytes.size(), &size);
  add_member(zip, "_rels/.rels", kPackageLinks);
  add_member(zip, "xl/_rels/workbook.xml.rels", kWorkbookLinks);
  for (const char* name : {"xl/sheet.xml", "xl/strings.xml", "xl/styles.xml", "xl/workbook.xml"}) {
    add_member(zip, name, take_line(input));
  }
  archive_write_free(zip);
  bytes.resize(size);
  return bytes;
}

}  // namespace

void check_input(std::string_view input) {
  const std::string workbook = zip_parts(input);
  const ReadOptions options{.format = "xlsx"};
  // A cell far from the last is a long run of line ends, which would only slow the search.
  const auto is_small = [&] {
    const auto reader = open_bytes(workbook, options);
    reader->next(kWhole);
    return reader->position().bytes < 4096 + (4 * std::ssize(input));
  };
  if (unless_refused(is_small).value_or(false)) require_cuts_not_to_matter(workbook, options);
}

}  // namespace skippr::fuzz
