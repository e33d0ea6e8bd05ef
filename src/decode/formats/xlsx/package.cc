#include "decode/formats/xlsx/package.h"

#include <filesystem>
#include <utility>

#include <arrow/util/uri.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/string_map.h"
#include "io/xml_parser.h"

namespace skippr::xlsx {
namespace {

/// Far more than a list of sheets takes.
constexpr std::size_t kMaxListBytes = 4 << 20;

struct Relationship {
  /// The last segment of its URI, which the Strict and Transitional forms share.
  std::string type;
  std::string part;
};

class RelationshipParser final : public XmlParser {
 public:
  RelationshipParser(std::unique_ptr<ByteStream> input, std::filesystem::path folder)
      : XmlParser(std::move(input)), folder_(std::move(folder)) {}

  StringMap<Relationship> read() {
    finish();
    return std::move(by_id_);
  }

 private:
  void start(const XmlName& name, const XmlAttributes& attributes) override {
    if (name.local != "Relationship" || attributes.find("TargetMode") == "External") return;
    const std::string_view id = attributes.find("Id").value_or("");
    const std::string_view type = attributes.find("Type").value_or("");
    const std::string_view target = attributes.find("Target").value_or("");
    bytes_ +=
        sizeof(Relationship) + id.size() + type.size() + target.size() + folder_.native().size();
    if (bytes_ > kMaxListBytes) throw_damaged("it has too many parts");
    // An absolute target replaces the folder.
    by_id_.emplace(id, Relationship{std::string(type.substr(type.rfind('/') + 1)),
                                    (folder_ / target).lexically_normal().relative_path()});
  }

  std::filesystem::path folder_;
  StringMap<Relationship> by_id_;
  std::size_t bytes_ = 0;
};

/// Those from `part`, or from the package itself if that is empty.
StringMap<Relationship> read_relationships(const ZipArchive& archive,
                                           const std::filesystem::path& part) {
  const std::filesystem::path folder = part.parent_path();
  auto input = archive.open((folder / "_rels" / part.filename()).native() + ".rels");
  if (!input) return {};
  return RelationshipParser(std::move(input), folder).read();
}

std::string part_of_type(const StringMap<Relationship>& relationships, std::string_view type) {
  for (const auto& [id, relationship] : relationships) {
    if (relationship.type == type) return relationship.part;
  }
  return {};
}

class WorkbookParser final : public XmlParser {
 public:
  WorkbookParser(const ZipArchive& archive, const std::string& part)
      : XmlParser(open_part(archive, part)), relationships_(read_relationships(archive, part)) {}

  Package read() {
    package_.styles_part = part_of_type(relationships_, "styles");
    package_.strings_part = part_of_type(relationships_, "sharedStrings");
    finish();
    return std::move(package_);
  }

 private:
  void start(const XmlName& name, const XmlAttributes& attributes) override {
    const auto is_true = [&](std::string_view key) {
      return attributes.find(key) == "1" || attributes.find(key) == "true";
    };
    if (depth() == 3 && name.local == "sheet") add_sheet(attributes);
    if (depth() != 2) return;
    if (name.local == "calcPr") {
      // The second is how XlsxWriter says it, if calculation is set to manual.
      package_.asks_for_calculation =
          is_true("fullCalcOnLoad") ||
          (attributes.find("calcOnSave") == "0" && attributes.find("calcId") == "124519");
    }
    if (name.local == "fileVersion" && attributes.find("appName") == "Calc") {
      package_.dates = DateSystem::k1899;  // LibreOffice has no such day.
    }
    if (name.local == "workbookPr" && is_true("date1904")) package_.dates = DateSystem::k1904;
  }

  void add_sheet(const XmlAttributes& attributes) {
    const std::string_view name = attributes.find("name").value_or("");
    const std::string_view id = attributes.find("id").value_or("");
    if (id.empty()) return;  // A module of macros.
    const auto found = relationships_.find(id);
    if (found == relationships_.end()) throw_damaged(fmt::format("sheet '{}' has no part", name));
    bytes_ += name.size();
    if (bytes_ > kMaxListBytes) throw_damaged("the names of its sheets are too long");
    if (found->second.type == "worksheet") {
      package_.sheets.push_back({std::string(name), found->second.part});
    }
    relationships_.erase(found);
  }

  StringMap<Relationship> relationships_;
  Package package_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::string find_main_part(const ZipArchive& archive) {
  return part_of_type(read_relationships(archive, ""), "officeDocument");
}

Package read_package(const ZipArchive& archive) {
  const std::string part = find_main_part(archive);
  if (part.empty()) throw_damaged("the archive has no main part");
  return WorkbookParser(archive, part).read();
}

std::unique_ptr<ByteStream> open_part(const ZipArchive& archive, const std::string& part) {
  auto input = archive.open(part);
  if (!input) input = archive.open(arrow::util::UriUnescape(part));
  if (!input) throw_damaged(fmt::format("it lacks its part {}", part));
  return input;
}

void throw_damaged(std::string_view fault) {
  throw Error(ErrorKind::kSource, fmt::format("the workbook is damaged: {}", fault),
              "Export it again, or open it in a spreadsheet program and save it.");
}

}  // namespace skippr::xlsx
