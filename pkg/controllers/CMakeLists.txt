pawl_package(PURE IMPORTS environment pipeline queue workflow)
