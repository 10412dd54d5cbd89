FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION"

# This base has CA certificates and no shell. It runs "serve", not "dev", which needs a PostgreSQL to start.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/payonce /usr/local/bin/payonce
USER 65532:65532
ENV PAYONCE_LISTEN=0.0.0.0:8080 PAYONCE_CONFIG=/etc/payonce/payonce.yaml
EXPOSE 8080
ENTRYPOINT ["payonce"]
CMD ["serve"]
