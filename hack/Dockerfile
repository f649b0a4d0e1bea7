# The image of hack/image, for those who have Docker. From the top of the checkout:
#   docker build -f hack/Dockerfile -t registry.example.com/pawl-operator:1 .
ARG BASE=docker.io/library/debian:bookworm
FROM $BASE AS build
WORKDIR /src
COPY hack/deps hack/
COPY hack/lib hack/lib
RUN hack/deps build
COPY . .
RUN hack/image --root /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/pawl-operator"]
