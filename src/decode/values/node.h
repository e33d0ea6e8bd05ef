#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "schema/type.h"

namespace skippr {

struct Notation;

/// How a value reached us, which says how far its type is settled.
enum class Form : std::uint8_t {
  kDeclared,  ///< The source states the type.
  kLiteral,   ///< A number or a boolean in text; `text` is its spelling.
  kString,    ///< A JSON string, which may turn out to be a date or a time.
  kCell,      ///< A CSV cell, which may turn out to be anything.
};

/// One value of a record. A record is a run of nodes in pre-order, so a container's children
/// follow it directly. A map's children are its keys and values in turn. Null is Kind::kUntyped.
struct Node {
  std::string_view key;
  /// The characters of text, binary and decimal values, and the spelling of literals.
  std::string_view text;
  union {
    /// Booleans, whole numbers, days and microseconds.
    std::int64_t integer = 0;
    double real;
    /// Of a cell, if it has one: see set_cell().
    const Notation* notation;
  };
  /// Nodes in this subtree, itself included.
  std::uint32_t size = 1;
  Type type;
  Form form : 4 = Form::kDeclared;
  /// Its format cannot tell one value from a list of one, as with every node from XML.
  bool may_repeat : 1 = false;
  /// In a specimen: see Field::is_uuid.
  bool is_uuid : 1 = false;
  /// Older tables have another type for it: for a duration, a long with the count of units that
  /// `integer` holds; for Parquet's ENUM, binary; for its INT96, a timestamp with no zone.
  bool is_retyped : 1 = false;
  /// The double does not print back to `text`, or digits below a microsecond were cut.
  bool lossy : 1 = false;

  Kind kind() const { return type.kind; }
  bool is_null() const { return type.kind == Kind::kUntyped; }
};

/// The direct children of a node, for range-for.
class Children {
 public:
  struct Iterator {
    const Node* node;

    const Node& operator*() const { return *node; }
    Iterator& operator++() {
      node += node->size;
      return *this;
    }
    bool operator==(const Iterator&) const = default;
  };

  explicit Children(const Node& parent) : first_(&parent + 1), end_(&parent + parent.size) {}

  /// Those of a list that has `element` alone.
  static Children only(const Node& element) {
    Children children(element);
    children.first_ = &element;
    return children;
  }

  Iterator begin() const { return {first_}; }
  Iterator end() const { return {end_}; }

 private:
  const Node* first_;
  const Node* end_;
};

/// Holds one record at a time. Every format is parsed onto a tape, so one set of rules serves them
/// all, and a record is known to be well-formed before any of it reaches a column. A tape is
/// reused, so it stays in cache and stops allocating. Its text mostly points into the source.
class Tape {
 public:
  void clear() {
    nodes_.clear();
    if (!strings_.empty()) strings_.clear();
  }

  void reserve(std::size_t nodes) { nodes_.reserve(nodes); }

  /// The reference lasts until the next node is added.
  Node& add(std::string_view key) {
    Node& node = nodes_.emplace_back();
    node.key = key;
    return node;
  }

  /// Adds a copy of `node` and all below it, under another key.
  void copy(const Node& node, std::string_view key) {
    nodes_.insert(nodes_.end(), &node, &node + node.size)->key = key;
  }

  /// Starts a container, which takes the nodes added until close() is given the result.
  std::size_t open(std::string_view key, Kind kind) {
    add(key).type.kind = kind;
    return nodes_.size() - 1;
  }
  void close(std::size_t container) {
    nodes_[container].size = static_cast<std::uint32_t>(nodes_.size() - container);
  }

  Node& at(std::size_t container) { return nodes_[container]; }

  /// Keeps text that is not in the source alive until clear().
  std::string_view keep(std::string text) { return strings_.emplace_back(std::move(text)); }

  const Node& root() const { return nodes_.front(); }

 private:
  std::vector<Node> nodes_;
  std::deque<std::string> strings_;
};

/// `record` with only the last of any repeated key, at every depth. Any copy is made on `tape`.
const Node& without_repeated_keys(const Node& record, Tape& tape);
const Node& without_repeated_keys(const Node&&, Tape&) = delete;

}  // namespace skippr
