# From the repository's root: docker build -f examples/Dockerfile -t IMAGE .
FROM --platform=$BUILDPLATFORM golang:1.26 AS go
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /out/ ./examples/wordcount ./examples/terasort

# With the two programs already in DIR, `--build-context build=DIR` stands in for this stage and the one above.
FROM scratch AS build
COPY --from=go /out/ /

FROM scratch
COPY --from=build --chmod=0555 /wordcount /terasort /
# Some words to count.
COPY --chown=65532:65532 examples /input
USER 65532:65532
