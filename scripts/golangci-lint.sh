#!/bin/sh
# Runs the pinned golangci-lint. It is built once, into a cache that every clone shares.
set -eu

version=2.15.0
cache=${XDG_CACHE_HOME:-$HOME/.cache}/temper/golangci-lint-$version

for linter in "$cache/golangci-lint" golangci-lint; do
	if [ "$("$linter" version --short 2>/dev/null)" = "$version" ]; then
		exec "$linter" "$@"
	fi
done

echo "Building golangci-lint $version into $cache. This takes a few minutes, once." >&2
# A linter built by an older Go than the project's refuses to run. Debug data only slows the build.
GOTOOLCHAIN=$(go env GOVERSION | cut -d' ' -f1 | cut -d- -f1) GOBIN=$cache CGO_ENABLED=0 \
	go install -gcflags=all=-dwarf=false -ldflags='-s -w' "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
exec "$cache/golangci-lint" "$@"
