#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/byte_stream.h"

namespace skippr {

/// The name of an element or an attribute.
struct XmlName {
  /// Empty unless XmlOptions::namespaces is set.
  std::string_view uri;
  std::string_view prefix;
  std::string_view local;
};

/// The attributes of a start tag, for as long as it is being handled.
class XmlAttributes {
 public:
  /// Names and values in turn, and then a null.
  explicit XmlAttributes(const char** pairs);

  std::size_t size() const { return size_; }
  XmlName name(std::size_t index) const;
  std::string_view value(std::size_t index) const { return pairs_[(2 * index) + 1]; }

  /// The value of the first with that name, under any prefix.
  std::optional<std::string_view> find(std::string_view local) const;

 private:
  const char** pairs_;
  std::size_t size_ = 0;
};

struct XmlOptions {
  /// Resolves prefixes, and hides the attributes that declare them. It is slower.
  bool namespaces = false;
  /// The input is UTF-8, whatever it declares.
  bool is_utf8 = false;
  /// Bounds the parser's memory, which a long tag or comment takes, as does each distinct name.
  std::size_t max_tag_bytes = 16 << 20;
  /// The element that most of the document repeats, if known. After the first, those that are plain
  /// enough bypass expat. It changes nothing but speed, and may not be set with `namespaces`.
  std::string_view repeated_element;
};

/// Streams a document through expat to the functions that a subclass overrides, in UTF-8. It never
/// opens an external entity or DTD, and refuses a document that would lack content without them,
/// or whose entities expand it a hundredfold. Faults throw kSource, with the line.
class XmlParser {
 public:
  explicit XmlParser(std::unique_ptr<ByteStream> input, const XmlOptions& options = {});
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;
  virtual ~XmlParser();

  /// Parses a block, or up to a pause(). False once the document has ended. It throws what the
  /// subclass throws, and may not be called again after that.
  bool advance();

  /// Parses the rest.
  void finish();

  /// Reads the rest without parsing it, so that a checksum at its end is checked.
  void skip_rest();

  std::int64_t bytes_read() const;

 protected:
  virtual void start(const XmlName& name, const XmlAttributes& attributes) = 0;
  virtual void end() {}
  /// An element's text may come in any number of pieces.
  virtual void text(std::string_view /*piece*/) {}

  /// How many elements are open, counting the one that is starting or ending.
  int depth() const { return depth_; }
  std::int64_t line() const;

  /// Has advance() return soon.
  void pause();

 private:
  class Expat;

  std::unique_ptr<Expat> expat_;
  int depth_ = 0;
};

}  // namespace skippr
