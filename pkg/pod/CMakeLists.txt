pawl_package(PURE IMPORTS plan LIBRARIES m)
