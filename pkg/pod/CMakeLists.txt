pawl_package(PURE IMPORTS api LIBRARIES m)
