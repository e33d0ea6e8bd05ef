// skippr._native: the engine as python/skippr sees it. Users see only that package.

#include <nanobind/stl/string_view.h>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "python/bindings.h"

namespace skippr::python {
namespace {

namespace nb = nanobind;

const char* class_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kConfig: return "ConfigError";
    case ErrorKind::kSource: return "SourceError";
    case ErrorKind::kRetryable: return "RetryableError";
    case ErrorKind::kConflict: return "ConflictError";
    case ErrorKind::kOutcomeUnknown: return "OutcomeUnknownError";
    case ErrorKind::kCorruptState: return "CorruptStateError";
    default: return "Error";
  }
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    // A traceback goes to a terminal, so users' text is escaped.
    const nb::object type = nb::module_::import_("skippr._errors").attr(class_name(error.kind()));
    const nb::object instance = type(printable(error.message(), /*keep_lines=*/true).c_str(),
                                     printable(error.hint()).c_str());
    PyErr_SetObject(type.ptr(), instance.ptr());
  }
}

}  // namespace
}  // namespace skippr::python

NB_MODULE(_native, module) {
  // Objects that are alive at exit, as a script's globals often are, are no leak to warn of.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(skippr::python::translate);
  module.attr("version") = skippr::version();
  skippr::python::bind_config(module);
  skippr::python::bind_workers(module);
  skippr::python::bind_session(module);
}
