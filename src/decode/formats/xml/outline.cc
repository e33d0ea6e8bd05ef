#include "decode/formats/xml/outline.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr::xml {
namespace {

/// Gives each field its local name. Where two have the same, an element comes before an attribute
/// and a name with no prefix before one with, and the later one gets its prefix or a suffix.
void choose_keys(Shape& parent) {
  std::set<std::string> taken;
  const auto take = [&](std::string& key, const std::string& name) {
    if (!key.empty() || !taken.insert(name).second) return;
    append_json_string(key, name);
  };
  StringMap<int> clashes;
  const auto take_numbered = [&](std::string& key, const std::string& name) {
    take(key, name);
    while (key.empty()) take(key, fmt::format("{}_{}", name, ++clashes[name] + 1));
  };
  std::vector<Shape*> fields;
  for (const auto& [id, field] : parent.fields_by_id) fields.push_back(field);
  std::ranges::sort(fields, {}, [](const Shape* field) {
    return std::tuple(field->is_attribute, !field->prefix.empty(), field->rank);
  });
  for (Shape* field : fields) take(field->key, field->name);
  for (Shape* field : fields) {
    const std::string prefixed = field->prefix + '_' + field->name;
    const char* suffix = field->is_attribute ? "_attribute" : "";
    take_numbered(field->key, field->prefix.empty() ? field->name + suffix : prefixed);
  }
  take_numbered(parent.text_key, "value");
}

class OutlineReader final : public XmlParser {
 public:
  OutlineReader(std::unique_ptr<ByteStream> text, const std::string& tag, const Limits& limits)
      : XmlParser(std::move(text), parser_options(limits)), tag_(tag), limits_(limits) {
    open_.push_back({&outline_->shapes.emplace_back()});
    last_parents_.push_back(0);
  }

  std::unique_ptr<const Outline> read() {
    finish();
    for (Shape& shape : outline_->shapes) choose_keys(shape);
    outline_->tagged = tagged_;
    return std::move(outline_);
  }

 private:
  struct OpenElement {
    Shape* shape = nullptr;
    std::uint64_t serial = 0;
    bool is_in_tagged = false;
    bool has_text = false;
    bool has_children = false;
  };

  void start(const XmlName& name, const XmlAttributes& attributes) override {
    // The root is no level of a record.
    if (depth() - 1 > limits_.max_nesting) {
      throw Error(ErrorKind::kSource,
                  fmt::format("line {}: {}", line(), nested_too_deeply(limits_).reason),
                  "Raise the pipeline's max_nesting.");
    }
    OpenElement& parent = open_.back();
    parent.has_children = true;
    Shape& shape = field_of(parent, name, /*is_attribute=*/false);
    if (std::exchange(last_parents_[shape.rank], parent.serial) == parent.serial) {
      shape.repeats = true;
    }
    const OpenElement element{&shape, ++elements_, parent.is_in_tagged || &shape == tagged_};
    for (std::size_t index = 0; index < attributes.size(); ++index) {
      const XmlName attribute = attributes.name(index);
      if (is_data(attribute, attributes.value(index))) {
        field_of(element, attribute, /*is_attribute=*/true);
      }
    }
    open_.push_back(element);
  }

  void end() override {
    const OpenElement& element = open_.back();
    element.shape->has_text |= element.has_text;
    element.shape->is_mixed |= element.has_text && element.has_children;
    open_.pop_back();
  }

  void text(std::string_view piece) override {
    if (!open_.back().has_text) open_.back().has_text = !trim(piece).empty();
  }

  Shape& field_of(const OpenElement& parent, const XmlName& name, bool is_attribute) {
    const std::string_view id = field_id(name, is_attribute, scratch_);
    StringMap<Shape*>& known = parent.shape->fields_by_id;
    if (const auto found = known.find(id); found != known.end()) return *found->second;
    count_path(id.size() + name.prefix.size());
    const bool is_tagged = !is_attribute && !parent.is_in_tagged && is_tag(name);
    Shape* shape = is_tagged && tagged_ != nullptr ? tagged_ : &add_shape(name, is_attribute);
    if (is_tagged) tagged_ = shape;
    parent.shape->fields.push_back(shape);
    known.emplace(id, shape);
    return *shape;
  }

  Shape& add_shape(const XmlName& name, bool is_attribute) {
    last_parents_.push_back(UINT64_MAX);
    return outline_->shapes.emplace_back(Shape{.name = std::string(name.local),
                                               .prefix = std::string(name.prefix),
                                               .is_attribute = is_attribute,
                                               .rank = outline_->shapes.size()});
  }

  bool is_tag(const XmlName& name) const {
    return tag_ == name.local || tag_ == fmt::format("{}:{}", name.prefix, name.local);
  }

  /// A column may take several paths to reach, and a long name counts as several.
  void count_path(std::size_t name_bytes) {
    constexpr std::size_t kSparePaths = 1000;
    constexpr std::size_t kUsualNameBytes = 256;
    paths_ += 1 + (name_bytes / kUsualNameBytes);
    if (paths_ <= kSparePaths + (2 * limits_.max_columns)) return;
    throw Error(ErrorKind::kSource,
                fmt::format("line {}: the XML has more kinds of element and attribute than the "
                            "limit max_columns ({}) allows",
                            line(), with_commas(limits_.max_columns)),
                "Raise the pipeline's max_columns.");
  }

  const std::string& tag_;
  const Limits& limits_;
  std::unique_ptr<Outline> outline_ = std::make_unique<Outline>();
  Shape* tagged_ = nullptr;
  std::vector<OpenElement> open_;
  /// By the rank of a shape: the serial of the last element that had a child of it.
  std::vector<std::uint64_t> last_parents_;
  std::uint64_t elements_ = 0;
  std::size_t paths_ = 0;
  std::string scratch_;
};

}  // namespace

std::string_view field_id(const XmlName& name, bool is_attribute, std::string& scratch) {
  if (!is_attribute && name.uri.empty()) return name.local;
  scratch.assign(name.local).append(is_attribute ? "@" : " ").append(name.uri);
  return scratch;
}

bool is_data(const XmlName& attribute, std::string_view value) {
  if (attribute.prefix == "xml") return attribute.local != "space";
  if (attribute.uri != "http://www.w3.org/2001/XMLSchema-instance") return true;
  // A type of the document's own says what kind of thing the element is.
  return attribute.local == "type" && !value.starts_with("xs:") && !value.starts_with("xsd:");
}

XmlOptions parser_options(const Limits& limits) {
  return {.namespaces = true, .is_utf8 = true, .max_tag_bytes = limits.max_record_bytes};
}

std::unique_ptr<const Outline> read_outline(std::unique_ptr<ByteStream> text,
                                            const std::string& record_tag, const Limits& limits) {
  return OutlineReader(std::move(text), record_tag, limits).read();
}

}  // namespace skippr::xml
