pawl_package(IMPORTS io plan)
