#pragma once

#include <nanobind/nanobind.h>

namespace skippr::python {

void bind_config(nanobind::module_& module);
void bind_workers(nanobind::module_& module);
void bind_session(nanobind::module_& module);

}  // namespace skippr::python
