#include <simdjson.h>

#include "base/text.h"
#include "decode/values/render.h"
#include "sources/kafka/format.h"
#include "sources/kafka/json_object.h"
#include "sources/kafka/metadata.h"

namespace skippr::kafka {
namespace {

class JsonFormat final : public Format {
 public:
  explicit JsonFormat(bool includes_metadata) : includes_metadata_(includes_metadata) {}

  Outcome load(const Message& message, Batcher& batcher, Standing /*standing*/) override {
    if (!message.value) {
      batcher.skip();
      return Loaded();
    }
    // Unchecked, a message could end its neighbour's record or hold two. The quick parser settles
    // most, but refuses NaN and huge numbers.
    std::string_view object = trim(*message.value);
    if (!object.starts_with('{') ||
        quick_parser_.parse(object.data(), object.size()).error() != simdjson::SUCCESS) {
      if (auto failure = parser_.parse(object))
        return refuse_other_format(*message.value, *failure);
      object = parser_.text();
    }
    batcher.add_json(message.offset, includes_metadata_ ? with_metadata(object, message) : object);
    return Loaded();
  }

 private:
  std::string_view with_metadata(std::string_view object, const Message& message) {
    tape_.clear();
    const std::size_t members = tape_.open({}, Kind::kStruct);
    add_metadata(message, tape_);
    tape_.close(members);

    object.remove_suffix(1);
    const std::string_view unclosed = trim(object);
    joined_ = unclosed == "{" ? std::string_view() : unclosed;
    const std::size_t seam = joined_.size();
    append_json(joined_, tape_.root());
    if (seam > 0) joined_[seam] = ',';
    return joined_;
  }

  bool includes_metadata_;
  simdjson::dom::parser quick_parser_;
  JsonObject parser_;
  Tape tape_;
  std::string joined_;
};

}  // namespace

std::unique_ptr<Format> json_format(const Settings& settings, Intake& intake,
                                    const Feeders& feeders) {
  intake.declare(feeders.origin.stream, {});
  return std::make_unique<JsonFormat>(settings.includes_metadata);
}

}  // namespace skippr::kafka
