// The input is a `record_tag` on a line, which may be empty, then an XML file.

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <fmt/format.h>

#include "decode/formats/xml/xml_file.h"
#include "io/xml_parser.h"
#include "support/fuzz.h"
#include "support/transcript.h"

namespace skippr::fuzz {
namespace {

class Echo final : public XmlParser {
 public:
  using XmlParser::XmlParser;

  std::string read() {
    finish();
    return heard_;
  }

 private:
  void start(const XmlName& name, const XmlAttributes& attributes) override {
    heard_ += fmt::format("<{}:{} at {}", name.prefix, name.local, depth());
    for (std::size_t index = 0; index < attributes.size(); ++index) {
      heard_ += fmt::format(" {}={}", attributes.name(index).local, attributes.value(index));
    }
    heard_ += '>';
    if (heard_.size() % 3 == 0) pause();
  }
  void end() override { heard_ += "</>"; }
  void text(std::string_view piece) override { heard_ += piece; }

  std::string heard_;
};

std::string echo(std::string_view document, const XmlOptions& options) {
  auto file = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(document));
  std::int64_t position = 0;
  const auto read = [&] { return Echo(stream_file(file, position), options).read(); };
  return unless_refused(read).value_or("refused");
}

}  // namespace

void check_input(std::string_view input) {
  const ReadOptions options{.format = "xml", .record_tag = take_line(input)};
  const Limits limits{.max_record_bytes = 64 << 10};
  require_same(echo(input, {.repeated_element = "row"}), echo(input, {}),
               "bypassing expat changes nothing");
  if (!is_xml(input)) return;
  const auto records = unless_refused(
      [&] { return transcribe(*open_bytes(input, options, "file", limits), kWhole, limits); });
  if (!records) return;
  require(!records->starts_with(failure::kInvalidJson) && !records->contains("\ninvalid_json"),
          "every element is rendered as sound JSON");
  require_cuts_not_to_matter(input, options, "file", limits);
}

}  // namespace skippr::fuzz
