pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pawl_package(PURE IMPORTS base LIBRARIES PkgConfig::YAML)
