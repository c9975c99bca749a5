# From the root of a clone: docker build -f deploy/docker/Dockerfile -t paystate .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN make build VERSION="$VERSION"

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/paystate paystate \
    && install -d -o paystate -g paystate -m 0700 /var/lib/paystate
COPY --from=build /src/bin/ /usr/local/bin/
USER paystate
ENV PAYSTATE_CONFIG=/etc/paystate/paystate.toml
VOLUME /var/lib/paystate
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --start-period=1m CMD ["curl", "-fsS", "http://127.0.0.1:8080/healthz"]
CMD ["paystate", "serve"]
