#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_map.h"
#include "decode/failure.h"
#include "io/xml_parser.h"

namespace skippr::xml {

/// What all the elements or attributes at one path of a document have in common.
struct Shape {
  /// The local name.
  std::string name;
  std::string prefix;
  bool is_attribute = false;
  /// Some parent has more than one.
  bool repeats = false;
  /// One of them has text of its own that is not blank.
  bool has_text = false;
  /// One of them has both such text and child elements.
  bool is_mixed = false;
  /// Of attributes and child elements, in the order in which they first appear.
  std::vector<const Shape*> fields;
  /// The same by field_id().
  StringMap<Shape*> fields_by_id;

  /// As JSON strings: its key in its parent's object, and the key of its text in its own.
  std::string key;
  std::string text_key;
  /// Rises through its parent's fields.
  std::size_t rank = 0;

  /// With its prefix.
  std::string written_name() const { return prefix.empty() ? name : prefix + ':' + name; }
};

/// Tells apart the fields of one element. The result may point into `scratch`.
std::string_view field_id(const XmlName& name, bool is_attribute, std::string& scratch);

/// False for an attribute that only instructs a parser, such as `xsi:schemaLocation`.
bool is_data(const XmlName& attribute, std::string_view value);

/// The shapes of a whole document, which let every record have the same form.
struct Outline {
  /// The first stands for the document, so its one field is the root element.
  std::deque<Shape> shapes;
  /// The one shape of all the outermost elements that are named by the tag, or null.
  const Shape* tagged = nullptr;

  const Shape& document() const { return shapes.front(); }
};

XmlOptions parser_options(const Limits& limits);

/// Reads all of `text`, which is UTF-8. The limits on columns and nesting bound the result.
std::unique_ptr<const Outline> read_outline(std::unique_ptr<ByteStream> text,
                                            const std::string& record_tag, const Limits& limits);

}  // namespace skippr::xml
