pawl_package(PURE IMPORTS base LIBRARIES m)
