# docker build --build-context rootward=FOLDER_OR_GIT_URL -t sample-operator:0.1.0 .
FROM debian:12 AS build
COPY --from=rootward . /rootward
RUN /rootward/scripts/setup build && apt-get install -y --no-install-recommends ca-certificates
WORKDIR /src
COPY . .
RUN cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DBUILD_TESTING=OFF \
      -DFETCHCONTENT_SOURCE_DIR_ROOTWARD=/rootward \
 && cmake --build build --target image-tree --parallel "$(nproc)"

FROM scratch
COPY --from=build /src/build/image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/sample-operator"]
