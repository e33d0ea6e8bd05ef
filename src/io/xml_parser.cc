#include "io/xml_parser.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <set>
#include <utility>

#include <expat.h>
#include <fmt/format.h>
#include <malloc.h>

#include "base/error.h"
#include "io/plain_xml.h"

namespace skippr {
namespace {

/// Between the parts of a name with a namespace. XML allows it nowhere.
constexpr char kXmlNameSeparator = '\x01';

/// From "local", "prefix:local", or a URI, a local name and any prefix with separators.
XmlName split_xml_name(const char* name) {
  // One pass, since most names are a letter or two.
  const char* stop = name;
  bool is_plain = true;
  for (; *stop != '\0'; ++stop) is_plain &= *stop != ':' && *stop != kXmlNameSeparator;
  const std::string_view whole(name, stop);
  if (is_plain) return {.local = whole};
  const std::size_t first = whole.find(kXmlNameSeparator);
  if (first == std::string_view::npos) {
    const std::size_t colon = whole.find(':');
    return {.prefix = whole.substr(0, colon), .local = whole.substr(colon + 1)};
  }
  const std::string_view rest = whole.substr(first + 1);
  const std::size_t second = std::min(rest.find(kXmlNameSeparator), rest.size());
  return {.uri = whole.substr(0, first),
          .prefix = rest.substr(std::min(second + 1, rest.size())),
          .local = rest.substr(0, second)};
}

/// While it lives, what expat allocates on this thread is taken from `bytes_left`. Its allocators
/// have no argument that could say whose they are.
class ExpatBudget {
 public:
  explicit ExpatBudget(std::int64_t& bytes_left) : outer_(std::exchange(current, &bytes_left)) {}
  ExpatBudget(const ExpatBudget&) = delete;
  ExpatBudget& operator=(const ExpatBudget&) = delete;
  ~ExpatBudget() { current = outer_; }

  static void* allocate(std::size_t size) { return reallocate(nullptr, size); }

  static void* reallocate(void* block, std::size_t size) {
    const std::int64_t available = *current + size_of(block);
    if (std::cmp_greater(size, available)) return nullptr;
    void* moved = std::realloc(block, size);
    if (moved != nullptr) *current = available - size_of(moved);
    return moved;
  }

  static void release(void* block) {
    *current += size_of(block);
    std::free(block);
  }

 private:
  static std::int64_t size_of(void* block) {
    return static_cast<std::int64_t>(::malloc_usable_size(block));
  }

  static inline thread_local std::int64_t* current = nullptr;
  std::int64_t* outer_;
};

}  // namespace

class XmlParser::Expat {
 public:
  Expat(XmlParser& owner, std::unique_ptr<ByteStream> input, const XmlOptions& options)
      : owner_(owner),
        input_(std::move(input)),
        // A tag is held in a buffer that doubles, and its values are copied.
        memory_left_(static_cast<std::int64_t>((4 * options.max_tag_bytes) + kSpareBytes)) {
    if (!options.repeated_element.empty())
      piece_end_ = fmt::format("{}>", options.repeated_element);
    static constexpr XML_Memory_Handling_Suite kMemory = {
        ExpatBudget::allocate, ExpatBudget::reallocate, ExpatBudget::release};
    const ExpatBudget budget(memory_left_);
    parser_ = XML_ParserCreate_MM(options.is_utf8 ? "UTF-8" : nullptr, &kMemory,
                                  options.namespaces ? &kXmlNameSeparator : nullptr);
    if (parser_ == nullptr) throw std::bad_alloc();
    XML_SetReturnNSTriplet(parser_, options.namespaces ? 1 : 0);
    XML_SetUserData(parser_, this);
    XML_SetElementHandler(parser_, relay<&Expat::on_start>, relay<&Expat::on_end>);
    XML_SetCharacterDataHandler(parser_, relay<&Expat::on_text>);
    XML_SetStartDoctypeDeclHandler(parser_, relay<&Expat::on_doctype>);
    XML_SetEntityDeclHandler(parser_, relay<&Expat::on_entity>);
    XML_SetSkippedEntityHandler(parser_, relay<&Expat::on_skipped_entity>);
    XML_SetExternalEntityRefHandler(parser_, [](auto...) -> int { return XML_STATUS_ERROR; });
  }
  Expat(const Expat&) = delete;
  Expat& operator=(const Expat&) = delete;
  ~Expat() {
    const ExpatBudget budget(memory_left_);
    XML_ParserFree(parser_);
  }

  bool advance() {
    if (state() == XML_FINISHED) return false;
    const ExpatBudget budget(memory_left_);
    const XML_Status status = state() == XML_SUSPENDED ? XML_ResumeParser(parser_) : parse_block();
    if (thrown_) std::rethrow_exception(thrown_);
    if (status == XML_STATUS_ERROR) refuse(XML_GetErrorCode(parser_));
    return true;
  }

  void pause() {
    is_paused_ = true;
    if (!is_bypassing_ && state() == XML_PARSING) XML_StopParser(parser_, /*resumable=*/XML_TRUE);
  }

  void skip_rest() {
    while (const std::size_t size = input_->peek(kBlockBytes).size()) input_->skip(size);
  }

  std::int64_t bytes_read() const { return bytes_read_; }
  std::int64_t line() const { return static_cast<std::int64_t>(XML_GetCurrentLineNumber(parser_)); }

 private:
  static constexpr std::size_t kBlockBytes = 64 << 10;
  static constexpr std::int64_t kSpareBytes = 8 << 20;
  /// As expat has it for entities.
  static constexpr std::int64_t kMaxAmplification = 100;

  /// Keeps exceptions from passing through C.
  template <auto Method, typename... Args>
  static void relay(void* data, Args... args) {
    auto& self = *static_cast<Expat*>(data);
    if (self.thrown_) return;
    try {
      (self.*Method)(args...);
    } catch (...) {
      self.thrown_ = std::current_exception();
      XML_StopParser(self.parser_, /*resumable=*/XML_FALSE);
    }
  }

  XML_Parsing state() const {
    XML_ParsingStatus status;
    XML_GetParsingStatus(parser_, &status);
    return status.parsing;
  }

  XML_Status parse_block() {
    if (is_block_low()) read_block();
    is_paused_ = false;
    if (is_between_elements_ && bypass()) return XML_STATUS_OK;
    std::string_view piece = std::string_view(block_).substr(offset_);
    if (const std::size_t end = piece.find(piece_end_); !piece_end_.empty() && end != piece.npos) {
      piece = piece.substr(0, end + piece_end_.size());
    }
    offset_ += piece.size();
    bytes_parsed_ += std::ssize(piece);
    is_between_elements_ = false;
    const bool is_last = has_input_ended_ && offset_ == block_.size();
    return XML_Parse(parser_, piece.data(), static_cast<int>(piece.size()), is_last ? 1 : 0);
  }

  bool is_block_low() const {
    return !has_input_ended_ && block_.size() - offset_ < kBlockBytes / 4;
  }

  void read_block() {
    block_.erase(0, std::exchange(offset_, 0));
    const std::size_t kept = block_.size();
    block_.resize(kept + kBlockBytes);
    const std::size_t size = input_->read(&block_[kept], kBlockBytes);
    block_.resize(kept + size);
    bytes_read_ += static_cast<std::int64_t>(size);
    has_input_ended_ = size < kBlockBytes;
    if (!piece_end_.empty()) plain_.set_text(block_);
  }

  /// Handles plain elements until a pause or the end of the block. False if another comes first.
  bool bypass() {
    using enum PlainXmlScanner::Event::Kind;
    while (!is_paused_ && !is_block_low()) {
      const std::size_t length = plain_.scan(offset_);
      if (length == 0) return false;
      offset_ += length;
      is_bypassing_ = true;
      for (const PlainXmlScanner::Event& event : plain_.events()) {
        switch (event.kind) {
          // NOLINTNEXTLINE(*-stringview-data-usage): a zero follows the name
          case kStart: on_start(event.text.data(), plain_.attributes_of(event)); break;
          case kText: owner_.text(event.text); break;
          case kEnd: on_end(nullptr); break;
        }
      }
      is_bypassing_ = false;
    }
    return true;
  }

  void on_start(const char* name, const char** pairs) {
    if (has_doctype_) check_attributes(pairs);
    ++owner_.depth_;
    owner_.start(split_xml_name(name), XmlAttributes(pairs));
  }

  void on_end(const char* /*name*/) {
    owner_.end();
    --owner_.depth_;
    if (is_bypassing_ || piece_end_.empty()) return;
    is_between_elements_ =
        owner_.depth_ > 0 && !has_doctype_ &&
        XML_GetCurrentByteIndex(parser_) + XML_GetCurrentByteCount(parser_) == bytes_parsed_;
  }

  void on_text(const char* text, int size) { owner_.text(std::string_view(text, size)); }

  void on_doctype(const char* /*name*/, const char* /*system*/, const char* /*id*/, int /*inner*/) {
    has_doctype_ = true;
  }

  void on_entity(const char* name, int is_parameter, const char* value, int size,
                 const char* /*base*/, const char* /*system*/, const char* /*id*/,
                 const char* /*notation*/) {
    if (is_parameter == 0 && value != nullptr && knows_entities_in(std::string_view(value, size))) {
      entities_.emplace(name);
    }
  }

  void on_skipped_entity(const char* /*name*/, int is_parameter) const {
    if (is_parameter == 0) refuse(XML_ERROR_EXTERNAL_ENTITY_HANDLING);
  }

  /// In attributes, expat drops without a word any entity that an unread DTD might declare. Nor
  /// does it count default values as amplification.
  void check_attributes(const char** pairs) {
    int offset = 0;
    int size = 0;
    if (const char* buffer = XML_GetInputContext(parser_, &offset, &size)) {
      const std::string_view tag(buffer + offset, XML_GetCurrentByteCount(parser_));
      if (!knows_entities_in(tag)) refuse(XML_ERROR_EXTERNAL_ENTITY_HANDLING);
    }
    for (pairs += XML_GetSpecifiedAttributeCount(parser_); *pairs != nullptr; ++pairs) {
      default_bytes_ += static_cast<std::int64_t>(std::strlen(*pairs));
    }
    if (default_bytes_ > kSpareBytes + (kMaxAmplification * bytes_read_)) {
      refuse(XML_ERROR_AMPLIFICATION_LIMIT_BREACH);
    }
  }

  bool knows_entities_in(std::string_view markup) const {
    for (std::size_t at = 0; (at = markup.find('&')) != std::string_view::npos;) {
      markup.remove_prefix(at + 1);
      const std::string_view name = markup.substr(0, markup.find(';'));
      if (!name.starts_with('#') && !entities_.contains(name)) return false;
    }
    return true;
  }

  [[noreturn]] void refuse(XML_Error code) const {
    const auto error = [&](std::string_view fault, const char* hint) {
      return Error(ErrorKind::kSource, fmt::format("line {}: {}", line(), fault), hint);
    };
    switch (code) {
      case XML_ERROR_EXTERNAL_ENTITY_HANDLING:
        throw error("the XML uses an external entity, or one from an external DTD",
                    "Skippr never fetches those. Put the entity's text in the file, as "
                    "`xmllint --noent --loaddtd` does.");
      case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
        throw error("the XML's entities or default values expand it more than 100 times",
                    "Leave the file out with the source's `exclude`.");
      case XML_ERROR_NO_MEMORY:
        throw error("the XML has a tag or comment too large to hold, or too many names",
                    "Look for an unclosed quote or comment there. For an XML file, raising "
                    "max_record_bytes allows more.");
      default:
        throw error(fmt::format("the XML is malformed: {}", XML_ErrorString(code)),
                    "Mend that line, or export the file again. Text that is not UTF-8 needs a "
                    "declaration, as in <?xml version=\"1.0\" encoding=\"windows-1252\"?>.");
    }
  }

  XmlParser& owner_;
  std::unique_ptr<ByteStream> input_;
  std::int64_t memory_left_;
  XML_Parser parser_ = nullptr;
  std::exception_ptr thrown_;
  std::int64_t bytes_read_ = 0;
  std::string block_;
  /// How much of `block_` has been handled.
  std::size_t offset_ = 0;
  bool has_input_ended_ = false;
  bool is_paused_ = false;

  /// Expat is given the input in pieces that end with this, where it may be bypassed.
  std::string piece_end_;
  std::int64_t bytes_parsed_ = 0;
  /// Expat's last piece ended with an end tag, so any whole element may follow.
  bool is_between_elements_ = false;
  bool is_bypassing_ = false;
  PlainXmlScanner plain_;

  bool has_doctype_ = false;
  std::int64_t default_bytes_ = 0;
  /// Those whose whole text is in the document.
  std::set<std::string, std::less<>> entities_ = {"amp", "apos", "gt", "lt", "quot"};
};

XmlAttributes::XmlAttributes(const char** pairs) : pairs_(pairs) {
  while (pairs_[2 * size_] != nullptr) ++size_;
}

XmlName XmlAttributes::name(std::size_t index) const { return split_xml_name(pairs_[2 * index]); }

std::optional<std::string_view> XmlAttributes::find(std::string_view local) const {
  for (std::size_t index = 0; index < size_; ++index) {
    const XmlName found = name(index);
    if (found.local == local && found.prefix != "xmlns") return value(index);
  }
  return std::nullopt;
}

XmlParser::XmlParser(std::unique_ptr<ByteStream> input, const XmlOptions& options)
    : expat_(std::make_unique<Expat>(*this, std::move(input), options)) {}

XmlParser::~XmlParser() = default;

bool XmlParser::advance() { return expat_->advance(); }

void XmlParser::finish() {
  while (advance()) {
  }
}

void XmlParser::skip_rest() { expat_->skip_rest(); }
std::int64_t XmlParser::bytes_read() const { return expat_->bytes_read(); }
std::int64_t XmlParser::line() const { return expat_->line(); }
void XmlParser::pause() { expat_->pause(); }

}  // namespace skippr
