#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "config/place.h"
#include "config/value.h"

namespace skippr::yaml {

/// An index into Document::nodes().
using NodeId = std::size_t;

/// A range of bytes in a document's text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
};

/// A node as it stands in the text: aliases and merge keys are not followed.
struct Node {
  enum class Form : std::uint8_t { kScalar, kAlias, kList, kMap };

  Form form = Form::kScalar;
  Span span;                ///< From its anchor or tag to its last character. Empty for no value.
  std::size_t content = 0;  ///< Where it starts, past its anchor, tag or block scalar header.
  bool flow = false;        ///< A list or map in brackets.
  bool merges = false;      ///< The key `<<`.
  ConfigValue scalar;
  NodeId target = 0;  ///< An alias's anchored node.
  NodeId parent = 0;
  std::vector<NodeId> children;  ///< A list's items; a map's keys and values in turn.
};

/// One parsed YAML document that remembers where everything is written.
class Document {
 public:
  /// Throws, with a line in `file`, for bad syntax, a repeated key, or nesting or aliases that no
  /// config needs. Messages quote no value.
  Document(std::string text, Place file);

  const std::string& text() const { return text_; }

  /// In the order of the text. The first is the root, which is always there.
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }

  /// What a node means, with aliases and merge keys followed.
  ConfigValue value(NodeId id = 0) const;

  /// The key at an even index of a map's children.
  const Node& key(const Node& map, std::size_t index) const {
    return followed(map.children[index]);
  }

  /// The comments that start within `span`.
  std::vector<Span> comments(Span span) const;

 private:
  const Node& followed(NodeId id) const;
  ConfigValue map_value(const Node& map) const;

  std::string text_;
  Place file_;
  std::vector<Node> nodes_;
};

}  // namespace skippr::yaml
