#include "decode/formats/chunk.h"

#include <utility>

#include "decode/formats/arrow_rows.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/parser.h"
#include "decode/formats/json_parser.h"
#include "decode/vectors/search.h"

namespace skippr {
namespace {

/// Holds a chunk to the record limit, which the splitter enforces only when it finds no boundary.
class SizeGuard final : public RecordSink {
 public:
  SizeGuard(const Chunk& chunk, const Limits& limits, RecordSink& sink)
      : chunk_(chunk), limits_(limits), sink_(sink) {}

  void accept(const Node& record, std::string_view raw) override {
    check(raw);
    sink_.accept(record, raw);
  }
  void reject(Failure failure, std::string_view raw) override {
    check(raw);
    sink_.reject(std::move(failure), raw);
  }
  void leave_out(std::string_view what, std::string_view raw) override {
    sink_.leave_out(what, raw);
  }
  void declare(const Node& specimen) override { sink_.declare(specimen); }

 private:
  void check(std::string_view raw) const {
    if (raw.size() <= limits_.max_record_bytes) return;
    const std::string_view before(chunk_.text.begin(), raw.begin());
    throw_record_too_large(chunk_.first_line + count_lines(before, chunk_.line_end), limits_);
  }

  const Chunk& chunk_;
  const Limits& limits_;
  RecordSink& sink_;
};

}  // namespace

void Chunk::set_text(std::string bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + kTextPadding);
  const auto owned = std::make_shared<const std::string>(std::move(bytes));
  text = std::string_view(*owned).substr(0, size);
  storage = owned;
}

void parse_chunk(const Chunk& chunk, const Limits& limits, RecordSink& sink, Oversized oversized) {
  const auto leave_out = [&](bool below) {
    for (const OuterRow& row : chunk.outer_rows) {
      if ((row.what == aside::kTotal || row.what == aside::kFooter) == below)
        sink.leave_out(row.what, row.text);
    }
  };
  leave_out(/*below=*/false);
  SizeGuard guard(chunk, limits, sink);
  const bool may_throw =
      oversized == Oversized::kThrow && chunk.text.size() > limits.max_record_bytes;
  RecordSink& guarded = may_throw ? guard : sink;
  if (std::holds_alternative<JsonShape>(chunk.content)) {
    parse_json(chunk, limits, guarded);
  } else if (const auto* rows = std::get_if<Rows>(&chunk.content)) {
    parse_rows(**rows, limits, sink);
  } else {
    parse_csv(chunk, guarded);
  }
  leave_out(/*below=*/true);
}

std::int64_t count_lines(std::string_view text, char line_end) {
  return static_cast<std::int64_t>(count_character(text, line_end));
}

}  // namespace skippr
