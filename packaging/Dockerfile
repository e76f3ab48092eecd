# From the top of the repository: docker build -f packaging/Dockerfile -t liao .
FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p liao

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates fonts-noto-cjk tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home liao \
    && install -d -o liao -g liao -m 0700 /data
COPY --from=build /src/target/release/liao /usr/local/bin/liao
USER liao
# A published port cannot reach a container's loopback, so a new liao.toml listens on every address.
ENV LIAO_HOME=/data LIAO_LISTEN_IP=0.0.0.0
VOLUME /data
EXPOSE 6700 6701
ENTRYPOINT ["liao"]
CMD ["run"]
