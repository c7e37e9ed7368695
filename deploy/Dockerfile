# From the repository's root: docker build -f deploy/Dockerfile --build-arg VERSION=$(git describe --tags --always) .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /millrace ./cmd/millrace

# It has certificate authorities, and no PostgreSQL: set MILLRACE_DATABASE.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /millrace /usr/local/bin/millrace
ENV MILLRACE_CONFIG=/etc/millrace/millrace.yaml MILLRACE_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["millrace"]
CMD ["serve"]
