pawl_package(IMPORTS graph kube pipeline workflow yaml zone)
