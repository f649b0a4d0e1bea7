pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pawl_package(PURE LIBRARIES PkgConfig::JSON_C PkgConfig::CRYPTO m)
