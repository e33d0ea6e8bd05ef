#include "decode/formats/xml/xml_file.h"

#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/xml/record_choice.h"
#include "decode/formats/xml/record_text.h"
#include "decode/input/encoding.h"
#include "decode/input/text_reader.h"
#include "io/compression.h"

namespace skippr {
namespace xml {
namespace {

using std::string_view_literals::operator""sv;

/// The value of `encoding` in the declaration that `head` starts with, or empty.
std::string declared_encoding(std::string_view head) {
  if (!head.starts_with("<?xml")) return {};
  head = head.substr(0, head.find("?>"));
  const std::size_t quote = head.find_first_of("\"'", head.find("encoding"));
  if (quote == std::string_view::npos) return {};
  return ascii_lower(head.substr(quote + 1, head.find(head[quote], quote + 1) - quote - 1));
}

/// What the file says of itself outranks the `encoding` option, which may be meant for others.
std::string detect_encoding(ByteStream& stream, const std::string& option) {
  constexpr std::size_t kDeclarationBytes = 256;
  if (const auto mark = take_byte_order_mark(stream)) return mark->encoding;
  const std::string_view head = stream.peek(kDeclarationBytes);
  if (head.starts_with("<\0"sv)) return "utf-16le";
  if (head.starts_with("\0<"sv)) return "utf-16be";
  std::string declared = declared_encoding(head);
  if (declared.empty()) return option;
  // It was legible as single bytes. .NET declares UTF-16 for any text that has been a string.
  if (declared == "utf-16" || declared == "utf8") return "utf-8";
  if (is_known_encoding(declared)) return declared;
  throw Error(ErrorKind::kSource,
              fmt::format("the XML declares the unknown encoding '{}'", declared),
              "Correct its first line, with a name that `iconv -l` lists.");
}

/// Removes the declaration, comments and processing instructions before a DOCTYPE or the root.
std::string_view after_prolog(std::string_view text) {
  while (true) {
    text = trim(text);
    const std::string_view closer = text.starts_with("<?") ? "?>" : "-->";
    if (!text.starts_with("<?") && !text.starts_with("<!--")) return text;
    const std::size_t end = text.find(closer);
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + closer.size());
  }
}

bool starts_with_tag(std::string_view text) {
  if (text.size() < 2 || text.front() != '<') return false;
  return (text[1] >= 'a' && text[1] <= 'z') || text[1] == '_' || !is_ascii(text.substr(1, 1));
}

/// Whether `text`, in lower case, starts with an element, unlike the CSV header `<id>,<name>`.
bool starts_with_element(std::string_view text) {
  if (!starts_with_tag(text)) return false;
  const std::string_view name = text.substr(1, text.find_first_of(" \t\r\n>") - 1);
  const std::string_view rest = trim(text.substr(text.find('>') + 1));
  return starts_with_tag(rest) || rest.starts_with("<!") || (rest.empty() && text.contains("/>")) ||
         text.contains(fmt::format("</{}>", name));
}

std::string describe_outside(const std::vector<std::string>& paths, const Shape* records) {
  constexpr std::size_t kMaxNamed = 5;
  return fmt::format(
      "{}, and left out {}{}; `record_tag` names the element to read as records",
      records != nullptr ? fmt::format("read each <{}> as a record", records->written_name())
                         : "found no records",
      fmt::join(paths | std::views::take(kMaxNamed), ", "),
      paths.size() > kMaxNamed ? fmt::format(" and {} more", paths.size() - kMaxNamed) : "");
}

}  // namespace
}  // namespace xml

bool is_xml(std::string_view head) {
  if (!head.contains('<')) return false;
  // Markup is ASCII, which in UTF-16 differs only by its zeros.
  std::string ascii = ascii_lower(head);
  std::erase(ascii, '\0');
  std::string_view text = ascii;
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
    if (text.starts_with(mark)) text.remove_prefix(mark.size());
  }
  const std::string_view body = xml::after_prolog(text);
  for (const std::string_view html : {"<!doctype html", "<html>", "<html ", "<table><tr"}) {
    if (body.starts_with(html)) return false;
  }
  return trim(text).starts_with("<?xml") || body.starts_with("<!doctype") ||
         xml::starts_with_element(body);
}

std::unique_ptr<FileReader> open_xml_file(const InputFile& input) {
  const auto open_text = [file = input.file, name = input.name,
                          option = input.options.encoding](std::int64_t& position) {
    auto stream = open_decompressed(stream_file(file, position), name);
    const std::string encoding = xml::detect_encoding(*stream, option);
    return to_utf8(std::move(stream), encoding);
  };
  std::int64_t scanned = 0;
  const std::string& tag = input.options.record_tag;
  const std::shared_ptr outline =
      xml::read_outline(stream_until_stopped(open_text(scanned), input.stop), tag, input.limits);
  const xml::Shape* records = xml::choose_records(*outline, tag);

  std::vector<std::string> warnings;
  if (const auto paths = xml::paths_outside(*outline, records); !paths.empty()) {
    warnings.push_back(xml::describe_outside(paths, records));
  }
  const auto open = [open_text, outline, records, limits = input.limits](std::int64_t& position) {
    return xml::render_records(open_text(position), outline, records, limits);
  };
  return open_rendered(
      input, {.form = Rendering::Form::kRecords,
              .open = open,
              .take_warnings = [warnings]() mutable { return std::exchange(warnings, {}); }});
}

}  // namespace skippr
