#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

#include "config/config.h"
#include "engine/registry.h"
#include "python/bindings.h"

namespace skippr::python {

void bind_config(nanobind::module_& module) {
  nanobind::class_<Config>(module, "Config")
      .def_static("discover", [] { return Config::discover(std::nullopt, connector_specs()); })
      .def_static(
          "load",
          [](const std::filesystem::path& file) { return Config::load(file, connector_specs()); })
      .def("require_pipeline", &Config::require_pipeline);
}

}  // namespace skippr::python
