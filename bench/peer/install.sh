#!/bin/sh
# Installs the peer into the directory given, which is outside the repository,
# and links PostgreSQL's programs there.
set -eu

dir=${1:?usage: install.sh DIRECTORY}
packages="@supabase/stripe-sync-engine@0.48.5 stripe@23.4.0"

postgres=$(ls -d /usr/lib/postgresql/*/bin/postgres 2>/dev/null | sort -V | tail -n 1)
postgres=${postgres:-$(command -v postgres || true)}
if [ -z "$postgres" ] || ! command -v npm >/dev/null; then
	echo "The peer needs PostgreSQL, Node.js and npm (Debian: apt-get install postgresql nodejs npm)." >&2
	exit 1
fi

mkdir -p "$dir"
if [ "$(cat "$dir/installed" 2>/dev/null)" != "$packages" ]; then
	# shellcheck disable=SC2086 # two words
	npm install --prefix "$dir" --no-package-lock --ignore-scripts --no-audit --no-fund $packages
	echo "$packages" >"$dir/installed"
fi
ln -sfn "$(dirname "$postgres")" "$dir/postgresql"
cp "$(dirname "$0")/server.cjs" "$dir/"
