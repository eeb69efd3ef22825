# From the repository's root: docker build -f deploy/Dockerfile -t skillcell .

FROM rust:1.100-bookworm AS build
# The C compiler for WebAssembly comes from PyPI.
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
WORKDIR /source
COPY . .
RUN rustup target add wasm32-wasip2 && scripts/cargo-js build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 skillcell
COPY --from=build /source/target/release/skillcell /usr/local/bin/
COPY skills /skills
USER 10001
EXPOSE 8000
ENTRYPOINT ["skillcell"]
# It refuses to start without SKILLCELL_TOKEN.
CMD ["serve", "/skills", "--transport=http", "--host=0.0.0.0", "--stateless", "--discard-workspaces"]
