#include "decode/formats/xml/record_text.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "io/written_stream.h"

namespace skippr::xml {
namespace {

/// Without the line breaks and indentation around text that was put on lines of its own.
std::string_view without_layout(std::string_view text) {
  const std::string_view inner = trim(text);
  if (inner.empty()) return text.contains('\n') ? inner : text;
  const std::string_view before(text.begin(), inner.begin());
  const std::string_view after(inner.end(), text.end());
  return before.contains('\n') && after.contains('\n') ? inner : text;
}

/// An element or an attribute of the record that is being read.
struct Item {
  const Shape* shape = nullptr;
  /// Where its text is. That of an element includes its children's.
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_nil = false;
  bool keeps_space = false;
  bool has_children = false;
  std::vector<Item> fields;
};

class RecordText final : public WrittenStream, private XmlParser {
 public:
  RecordText(std::unique_ptr<ByteStream> text, std::shared_ptr<const Outline> outline,
             const Shape* records, const Limits& limits)
      : XmlParser(std::move(text), parser_options(limits)),
        outline_(std::move(outline)),
        records_(records),
        limits_(limits) {}

 private:
  bool write_more() override { return advance(); }

  void start(const XmlName& name, const XmlAttributes& attributes) override {
    const Shape& shape = field_of(*path_.back(), name, /*is_attribute=*/false);
    path_.push_back(&shape);
    if (open_.empty()) {
      if (&shape != records_) return;
      start_record();
    } else {
      open_.back().has_children = true;
    }
    const bool keeps_space = !open_.empty() && open_.back().keeps_space;
    open_.push_back({.shape = &shape, .begin = text_.size(), .keeps_space = keeps_space});
    for (std::size_t index = 0; index < attributes.size(); ++index) {
      add_attribute(open_.back(), attributes.name(index), attributes.value(index));
    }
    items_ += 1 + attributes.size();
    check_size();
  }

  void end() override {
    path_.pop_back();
    if (open_.empty()) return;
    Item item = std::move(open_.back());
    open_.pop_back();
    item.end = text_.size();
    if (open_.empty()) {
      write_record(item);
    } else {
      open_.back().fields.push_back(std::move(item));
    }
  }

  void text(std::string_view piece) override {
    if (open_.empty()) return;
    text_ += piece;
    check_size();
  }

  const Shape& field_of(const Shape& parent, const XmlName& name, bool is_attribute) {
    const auto found = parent.fields_by_id.find(field_id(name, is_attribute, scratch_));
    if (found != parent.fields_by_id.end()) return *found->second;
    throw Error(ErrorKind::kSource, "the file changed while it was read", "Sync again.");
  }

  void start_record() {
    record_line_ = line();
    text_.clear();
    attribute_text_.clear();
    items_ = 0;
  }

  void add_attribute(Item& element, const XmlName& name, std::string_view value) {
    if (is_data(name, value)) {
      element.fields.push_back({.shape = &field_of(*element.shape, name, /*is_attribute=*/true),
                                .begin = attribute_text_.size(),
                                .end = attribute_text_.size() + value.size()});
      attribute_text_ += value;
    } else if (name.local == "nil") {
      element.is_nil = value == "true" || value == "1";
    } else if (name.local == "space") {
      element.keeps_space = value == "preserve";
    }
  }

  void check_size() const {
    if (text_.size() + attribute_text_.size() > limits_.max_record_bytes ||
        items_ > limits_.max_record_values()) {
      throw_record_too_large(record_line_, limits_);
    }
  }

  void write_record(Item& record) {
    std::string& out = output();
    if (record_line_ == line_ && has_records_) out += ' ';
    const std::int64_t gap = record_line_ - std::exchange(line_, record_line_);
    if (std::cmp_greater(gap, limits_.max_record_bytes))
      throw_record_too_large(line_ - gap, limits_);
    out.append(gap, '\n');
    has_records_ = true;
    record_offset_ = out.size();
    if (record.shape->fields.empty()) {
      out.append("{").append(record.shape->key).append(":");
      write_value(record);
      out += '}';
    } else {
      write_object(record);
    }
    if (has_written_enough()) pause();
  }

  void write_value(Item& item) {
    if (item.is_nil && item.fields.empty() && item.begin == item.end) {
      output() += "null";
    } else if (item.shape->fields.empty()) {
      append_json_string(output(), text_of(item));
    } else {
      write_object(item);
    }
    // Keys, and the text of mixed content, are written more often than they are held.
    if (output().size() - record_offset_ > limits_.max_record_bytes) {
      throw_record_too_large(record_line_, limits_);
    }
  }

  void write_object(Item& element) {
    std::string& out = output();
    out += '{';
    const auto rank = [](const Item& field) { return field.shape->rank; };
    if (!std::ranges::is_sorted(element.fields, {}, rank)) {
      std::ranges::stable_sort(element.fields, {}, rank);
    }
    for (std::span<Item> rest = element.fields; !rest.empty();) {
      const auto next = std::ranges::upper_bound(rest, rank(rest.front()), {}, rank);
      write_field({rest.begin(), next});
      rest = {next, rest.end()};
    }
    const Shape& shape = *element.shape;
    const bool has_text = element.has_children ? shape.is_mixed : shape.has_text;
    if (has_text && element.end > element.begin) {
      out.append(shape.text_key).append(":");
      append_json_string(out, text_of(element));
    }
    close('}');
  }

  /// `items` are all of an element's fields that have one shape.
  void write_field(std::span<Item> items) {
    const Shape& shape = *items.front().shape;
    const bool is_list = shape.repeats || items.size() > 1;
    output().append(shape.key).append(is_list ? ":[" : ":");
    for (Item& item : items) {
      write_value(item);
      output() += ',';
    }
    if (!is_list) return;
    close(']');
    output() += ',';
  }

  void close(char bracket) {
    if (output().ends_with(',')) output().pop_back();
    output() += bracket;
  }

  std::string_view text_of(const Item& item) const {
    const bool is_attribute = item.shape->is_attribute;
    const std::string_view all = is_attribute ? attribute_text_ : text_;
    const std::string_view own = all.substr(item.begin, item.end - item.begin);
    return is_attribute || item.keeps_space ? own : without_layout(own);
  }

  std::shared_ptr<const Outline> outline_;
  const Shape* records_;
  Limits limits_;
  std::vector<const Shape*> path_ = {&outline_->document()};
  std::string scratch_;
  /// The line that the output has reached.
  std::int64_t line_ = 1;
  bool has_records_ = false;

  // The record that is being read.
  std::vector<Item> open_;
  std::string text_;
  std::string attribute_text_;
  std::size_t items_ = 0;
  std::int64_t record_line_ = 1;
  std::size_t record_offset_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> render_records(std::unique_ptr<ByteStream> text,
                                           std::shared_ptr<const Outline> outline,
                                           const Shape* records, const Limits& limits) {
  return std::make_unique<RecordText>(std::move(text), std::move(outline), records, limits);
}

}  // namespace skippr::xml
