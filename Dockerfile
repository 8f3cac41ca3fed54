# docker build -t rootward:0.1.0 .
FROM debian:12 AS build
WORKDIR /src
COPY scripts/setup scripts/lib.sh scripts/
RUN scripts/setup build && apt-get install -y --no-install-recommends ca-certificates
COPY . .
RUN cmake --preset release -DROOTWARD_BUILD_TESTS=OFF \
 && cmake --build build/release --target rootward_cli --parallel "$(nproc)" \
 && scripts/image-tree /image build/release/bin/rootward

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/rootward"]
