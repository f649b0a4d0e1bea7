pawl_package(IMPORTS kube)
