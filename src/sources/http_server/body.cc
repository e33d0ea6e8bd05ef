#include "sources/http_server/body.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/json_parser.h"
#include "io/compression.h"

namespace skippr::http_server {
namespace {

/// The pipeline's own limit on nesting comes later, and makes a deadletter.
constexpr Limits kLoosestLimits{.max_nesting = 1000};

class LineWriter final : public RecordSink {
 public:
  void accept(const Node& /*record*/, std::string_view raw) override {
    // Within a well-formed record, a line break is only ever white space.
    const std::size_t start = records.lines.size();
    records.lines += raw;
    std::replace_if(
        records.lines.begin() + start, records.lines.end(),
        [](char c) { return c == '\n' || c == '\r'; }, ' ');
    records.lines += '\n';
    ++records.count;
  }

  void reject(Failure failure, std::string_view /*raw*/) override {
    throw Error(ErrorKind::kSource,
                fmt::format("record {}: {}", records.count + 1, failure.reason));
  }

  void declare(const Node& /*specimen*/) override {}

  Records records;
};

}  // namespace

Records read_records(std::string body) {
  Chunk padded;
  padded.set_text(std::move(body));
  std::string_view text = padded.text;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text = trim(text);
  if (text.empty()) throw Error(ErrorKind::kSource, "the body is empty");
  const bool is_array = text.starts_with('[');
  if (is_array && !text.ends_with(']')) throw Error(ErrorKind::kSource, "the array is not closed");
  LineWriter writer;
  parse_json(text, {.arrays = is_array}, kLoosestLimits, writer);
  return std::move(writer.records);
}

std::optional<std::string> gunzip(std::string_view body, std::size_t max_bytes) {
  if (detect_compression(body) != Compression::kGzip) {
    throw Error(ErrorKind::kSource, "the body is not gzip");
  }
  return decompress(body, Compression::kGzip, max_bytes);
}

}  // namespace skippr::http_server
