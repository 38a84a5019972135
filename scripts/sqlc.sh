#!/bin/sh
# Runs the pinned sqlc. It is built once, into a cache that every clone shares.
set -eu

version=1.31.1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/temper/sqlc-$version

if [ ! -x "$cache/sqlc" ]; then
	echo "Building sqlc $version into $cache. This takes a few minutes, once." >&2
	# With the linter's flags, the two builds share the packages that both use.
	GOBIN=$cache CGO_ENABLED=0 go install -gcflags=all=-dwarf=false -ldflags='-s -w' "github.com/sqlc-dev/sqlc/cmd/sqlc@v$version"
fi
exec "$cache/sqlc" "$@"
