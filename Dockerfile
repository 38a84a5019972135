FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/allocator ./cmd/worker

# The image has no database of its own: give it DATABASE_URL and REDIS_URL.
FROM alpine:3.22
RUN adduser -D -u 10001 temper
COPY --from=build /out/ /usr/local/bin/
USER 10001
# Loopback would be out of reach from outside the container.
ENV TEMPER_LISTEN=0.0.0.0:8080
EXPOSE 8080
CMD ["allocator", "serve"]
