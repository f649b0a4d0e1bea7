pawl_package(IMPORTS environment graph kube pipeline workflow yaml zone)
