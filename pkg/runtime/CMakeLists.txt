pawl_package(IMPORTS plan kube report)
