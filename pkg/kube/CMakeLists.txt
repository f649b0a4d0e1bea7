pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pawl_package(IMPORTS api io yaml LIBRARIES PkgConfig::CRYPTO)
