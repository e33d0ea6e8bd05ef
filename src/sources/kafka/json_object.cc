#include "sources/kafka/json_object.h"

#include <functional>
#include <span>
#include <utility>

#include "decode/formats/json_parser.h"

namespace skippr::kafka {

std::optional<Failure> JsonObject::parse(std::string_view text, std::string_view opening) {
  if (text.starts_with('\0')) return Failure{failure::kInvalidJson, "the message is not JSON"};
  buffer_.assign(opening).append(text).append(kTextPadding, '\0');
  tape_.clear();
  objects_ = 0;
  failure_.reset();
  // The pipeline's own limit is applied when the record is decoded.
  constexpr Limits kGenerous{.max_nesting = 1000};
  parse_json({buffer_.data(), buffer_.size() - kTextPadding}, {}, kGenerous, *this);
  if (failure_ || objects_ == 1) return failure_;
  return Failure{failure::kInvalidJson,
                 objects_ == 0 ? "the message is empty" : "the message holds several JSON objects"};
}

std::optional<std::size_t> JsonObject::position_of(std::string_view part) const {
  constexpr std::less<> kBefore;
  const char* begin = buffer_.data();
  if (kBefore(part.data(), begin) || !kBefore(part.data(), begin + buffer_.size())) {
    return std::nullopt;
  }
  return part.data() - begin;
}

void JsonObject::accept(const Node& record, std::string_view raw) {
  if (++objects_ > 1) return;
  text_ = raw;
  const auto lasting = [&](std::string_view part) {
    return part.empty() || position_of(part) ? part : tape_.keep(std::string(part));
  };
  for (const Node& node : std::span(&record, record.size)) {
    Node& copy = tape_.add({}) = node;
    copy.key = lasting(node.key);
    copy.text = lasting(node.text);
  }
}

void JsonObject::reject(Failure failure, std::string_view /*raw*/) {
  if (!failure_) failure_ = std::move(failure);
}

const Node* find_member(const Node* object, std::string_view key) {
  if (object == nullptr || object->kind() != Kind::kStruct) return nullptr;
  for (const Node& member : Children(*object)) {
    if (member.key == key) return member.is_null() ? nullptr : &member;
  }
  return nullptr;
}

std::string_view member_text(const Node* object, std::string_view key) {
  const Node* member = find_member(object, key);
  return member != nullptr ? member->text : std::string_view();
}

}  // namespace skippr::kafka
