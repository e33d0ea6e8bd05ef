#include "transcript.h"

#include <set>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "decode/input/encoding.h"
#include "decode/values/render.h"
#include "fuzz.h"

namespace skippr::fuzz {
namespace {

class Scribe final : public RecordSink {
 public:
  Scribe(const Limits& limits, bool with_places) : limits_(limits), with_places_(with_places) {}

  /// False at the end of the file.
  bool take_chunk(FileReader& reader, std::size_t bytes) {
    chunk_ = reader.next(bytes);
    if (chunk_) parse_chunk(*chunk_, limits_, *this);
    return chunk_.has_value();
  }

  std::string take_rest(FileReader& reader, std::size_t chunk_bytes) {
    while (take_chunk(reader, chunk_bytes)) {
    }
    return fmt::format("{}{}", text_, fmt::join(left_out_, ""));
  }

  void accept(const Node& record, std::string_view raw) override {
    const std::string json = to_json(record);
    require(is_utf8(json), "a record that is accepted is UTF-8");
    write(json, raw);
  }

  void reject(Failure failure, std::string_view raw) override {
    write(fmt::format("{} {}", failure.code, raw), raw);
  }

  void leave_out(std::string_view what, std::string_view raw) override {
    left_out_.insert(fmt::format("{} {}\n", what, raw));
  }

  void declare(const Node& /*specimen*/) override {}

 private:
  void write(std::string_view record, std::string_view raw) {
    if (with_places_) {
      const std::string_view before(chunk_->text.begin(), raw.begin());
      text_ += fmt::format("line {} ", chunk_->first_line + count_lines(before, chunk_->line_end));
      if (std::holds_alternative<JsonShape>(chunk_->content)) {
        text_ += fmt::format("offset {} ", chunk_->offset + std::ssize(before));
      }
    }
    text_.append(record).push_back('\n');
  }

  Limits limits_;
  bool with_places_;
  std::optional<Chunk> chunk_;
  std::string text_;
  /// A footer is reported with the last chunk, whatever its size, so their order is open.
  std::multiset<std::string> left_out_;
};

}  // namespace

std::unique_ptr<FileReader> open_bytes(std::string_view content, const ReadOptions& options,
                                       const std::string& name, const Limits& limits) {
  const auto buffer = std::make_shared<arrow::Buffer>(content);
  return open_file_reader(
      {std::make_shared<arrow::io::BufferReader>(buffer), name, options, limits});
}

std::string transcribe(FileReader& reader, std::size_t chunk_bytes, const Limits& limits) {
  return Scribe(limits, /*with_places=*/false).take_rest(reader, chunk_bytes);
}

void require_cuts_not_to_matter(std::string_view content, const ReadOptions& options,
                                const std::string& name, const Limits& limits) {
  const auto open = [&] { return open_bytes(content, options, name, limits); };
  const auto whole = unless_refused(
      [&] { return Scribe(limits, /*with_places=*/true).take_rest(*open(), kWhole); });
  if (!whole) return;
  const std::size_t some_bytes = 2 + (content.size() % 61);
  for (const std::size_t bytes : {std::size_t{1}, some_bytes}) {
    require_same(Scribe(limits, /*with_places=*/true).take_rest(*open(), bytes), *whole,
                 "the size of chunks changes nothing");
  }

  Scribe scribe(limits, /*with_places=*/true);
  const auto first = open();
  if (first->is_atomic() || !scribe.take_chunk(*first, some_bytes)) return;
  const auto second = open();
  require(second->resume(first->position(), {}) == Resumption::kResumed,
          "a file that has not changed can be resumed");
  require_same(scribe.take_rest(*second, kWhole), *whole, "resuming changes nothing");
}

}  // namespace skippr::fuzz
