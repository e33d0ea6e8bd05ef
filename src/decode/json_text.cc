#include "decode/json_text.h"

#include <string>
#include <utility>

#include "base/text.h"
#include "decode/formats/json_parser.h"

namespace skippr {
namespace {

/// The parser takes only objects, so the value comes as the one member of one.
class Unwrapper final : public RecordSink {
 public:
  Unwrapper(std::size_t size, const std::function<void(const Node&)>& visit)
      : size_(size), visit_(visit) {}

  void accept(const Node& record, std::string_view raw) override {
    if (raw.size() != size_ || record.size == 1) return;
    const Node& value = *Children(record).begin();
    if (value.size + 1 != record.size) return;
    visit_(value);
    visited = true;
  }
  void reject(Failure /*failure*/, std::string_view /*raw*/) override {}
  void declare(const Node& /*specimen*/) override {}

  bool visited = false;

 private:
  std::size_t size_;
  const std::function<void(const Node&)>& visit_;
};

}  // namespace

bool looks_like_json(std::string_view text) {
  text = trim(text);
  return text.starts_with('{') || text.starts_with('[');
}

bool visit_json(std::string_view text, const std::function<void(const Node&)>& visit) {
  std::string wrapped = R"({"":)";
  for (const char c : text) wrapped += c == '\n' || c == '\r' ? '\t' : c;  // One line, one record.
  wrapped += '}';
  Unwrapper unwrapper(wrapped.size(), visit);
  Chunk chunk;
  chunk.set_text(std::move(wrapped));
  parse_json(chunk.text, {}, Limits{.max_record_bytes = SIZE_MAX}, unwrapper);
  return unwrapper.visited;
}

}  // namespace skippr
