#include "sources/file/local_source.h"

#include <cerrno>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/stop.h"
#include "base/time.h"
#include "sources/common/file_source.h"
#include "sources/file/writers.h"
#include "store/object_store.h"
#include "wal/segment_name.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

std::string version_of(const struct stat& status) {
  // File systems tick coarsely, so a file changed just now could change again unseen.
  constexpr std::int64_t kCoarsestTickSeconds = 2;
  if ((now_millis() / 1000) - status.st_ctim.tv_sec <= kCoarsestTickSeconds) return {};
  return describe_last_write(status);
}

/// Walks the folders itself, for what a listing of objects cannot tell: links, which folders to
/// stay out of, and who is still writing a file.
class LocalSource final : public FileSource {
 public:
  LocalSource(const Options& options, const ConnectorContext& context)
      : FileSource(options, context, file_uri("/"), {}), options_(options), context_(context) {}

  std::string last_write(const SourceFile& file) override {
    const std::string& uri = file.packing ? file.packing->uri : file.uri;
    return inspect(local_path(uri)).transform(describe_last_write).value_or("");
  }

  // An archive or a workbook that could be listed is finished.

  bool has_writer(const SourceFile& file) override {
    return !file.packing && writers_.have_open(file);
  }

  bool is_being_written(const SourceFile& file, const std::stop_token& stop) override {
    return !file.packing && writers_.may_add_to(file, stop);
  }

 private:
  FoundFiles find_files(const std::stop_token& stop) override {
    writers_.forget();
    base_.reset();
    Walk walk = begin_walk();
    walk.stop = stop;
    const auto status = inspect(walk.root);
    if (!status) {
      options_.reject("path", fmt::format("{} does not exist", walk.root.string()),
                      "A relative path starts at the folder of the config file.");
    }
    if (S_ISREG(status->st_mode)) {
      walk.found.is_one_file = true;
      add_file(walk, walk.root, walk.root.filename(), *status);
    } else if (S_ISDIR(status->st_mode)) {
      for (const fs::path& path : context_.own_paths) {
        if (const auto own = inspect(path)) walk.avoided.emplace(own->st_dev, own->st_ino);
      }
      walk.holds_our_output = walk.avoided.contains({status->st_dev, status->st_ino});
      std::error_code ignored;
      walk.found.root = as_prefix(file_uri(fs::weakly_canonical(walk.root, ignored)));
      visit_folder(walk, "", *status);
    } else {
      options_.reject("path", "this is neither a file nor a folder",
                      "To read from a pipe, use the Stdin source.");
    }
    return std::move(walk.found);
  }

  std::string relative_path(const std::string& key) const override {
    if (!base_) base_ = begin_walk().root;
    const fs::path path = (context_.project_folder / key).lexically_normal();
    const std::string relative = path.lexically_relative(*base_);
    return relative.starts_with('.') ? path.filename().native() : relative;
  }

  struct Walk {
    fs::path root;
    /// Our own files, and the folders above the one being read, which a link could lead back to.
    std::set<FileIdentity> avoided;
    /// A sink writes into the root itself, so its files can be told only by their names.
    bool holds_our_output = false;
    FoundFiles found;
    std::stop_token stop;
  };

  /// A part that exists is taken literally, whatever characters it has.
  Walk begin_walk() const {
    fs::path literal;
    fs::path pattern;
    for (const fs::path& part : options_.path("path").lexically_normal()) {
      const bool is_glob = part.native().find_first_of("*?[") != std::string::npos;
      if (part.empty()) continue;
      (!pattern.empty() || (is_glob && !inspect(literal / part)) ? pattern : literal) /= part;
    }
    Walk walk{.root = literal};
    // A folder that matches is read whole.
    if (!pattern.empty()) walk.found.pattern = pattern / "**";
    return walk;
  }

  void visit_folder(Walk& walk, const std::string& prefix, const struct stat& status) {
    const auto [self, is_new] = walk.avoided.emplace(status.st_dev, status.st_ino);
    std::error_code error;
    for (fs::directory_iterator entry(walk.root / prefix, error), end; !error && entry != end;
         entry.increment(error)) {
      throw_if_stopped(walk.stop);
      const std::string relative = prefix + std::string(last_part(entry->path().native()));
      walk.found.table_folders.note(relative);
      if (rules().skips(relative)) {
        if (last_part(relative) == "metadata") note_skipped_folder(walk, relative + '/');
        continue;
      }
      const auto child = inspect(entry->path());
      if (!child || walk.avoided.contains({child->st_dev, child->st_ino})) continue;
      if (S_ISDIR(child->st_mode)) {
        visit_folder(walk, relative + '/', *child);
      } else if (S_ISREG(child->st_mode) && rules().admits({.levels = {relative}}) &&
                 (walk.found.pattern.empty() || glob_matches(walk.found.pattern, relative))) {
        add_file(walk, entry->path(), relative, *child);
      }
    }
    if (error) {
      errno = error.value();
      throw_system_error("list", (walk.root / prefix).native());
    }
    if (is_new) walk.avoided.erase(self);
  }

  /// An Iceberg table is one even if `exclude` hides its metadata.
  static void note_skipped_folder(Walk& walk, const std::string& prefix) {
    std::error_code error;
    for (fs::directory_iterator entry(walk.root / prefix, error), end; !error && entry != end;
         entry.increment(error)) {
      walk.found.table_folders.note(prefix + entry->path().filename().string());
    }
  }

  void add_file(Walk& walk, const fs::path& path, const std::string& relative,
                const struct stat& status) const {
    if (walk.holds_our_output && commit_in_name(path.filename().native())) return;
    // Files inside the project keep their keys when the project is moved.
    const std::string& absolute = path.native();
    walk.found.files.emplace_back(
        SourceFile{.key = absolute.substr(absolute.starts_with(project_) ? project_.size() : 0),
                   .uri = file_uri(path),
                   .size = status.st_size,
                   .version = version_of(status)},
        relative);
  }

  Options options_;
  ConnectorContext context_;
  /// The project's folder, with a slash at its end.
  std::string project_ = (context_.project_folder / "").lexically_normal();
  Writers writers_;
  /// Walk::root, once it is needed.
  mutable std::optional<fs::path> base_;
};

std::unique_ptr<Source> make(const Options& options, const ConnectorContext& context) {
  return std::make_unique<LocalSource>(options, context);
}

}  // namespace

Connector file_source() {
  return {.spec = {.plugin = "File",
                   .role = ConnectorRole::kDataSource,
                   .help = "Files of any supported format on a local disk, and archives of them.",
                   .options = with_file_options({{.name = "path",
                                                  .type = OptionType::kPath,
                                                  .help = "A file, a folder or a glob.",
                                                  .required = true,
                                                  .env = "DATA_SOURCE_PATH"}})},
          .make_source = make};
}

}  // namespace skippr
