pawl_package(PURE IMPORTS pipeline queue workflow)
