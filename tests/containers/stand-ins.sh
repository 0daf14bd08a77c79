#!/usr/bin/env bash
# Builds stand-ins for the official images from Debian's packages, for a machine that reaches no
# image registry, and prints the settings that select them. Each takes the arguments and variables
# that this project gives the official one, and no more.
set -euo pipefail

# A change to this script gives new names, so that images from an older one are not used.
prefix=commonplace-stand-in-$(cksum <"$0" | cut -d " " -f 1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

unpack_packages() {
    chmod 755 "$work"
    mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/root"
    touch "$work/status"
    # With an empty status, apt takes every dependency as missing.
    local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status"
        -o "Dir::Cache::Archives=$work/archives" -o Debug::NoLocking=true)
    "${apt[@]}" update || true
    "${apt[@]}" install --download-only --no-install-recommends \
        base-files bash coreutils dash grep libc-bin ca-certificates tzdata \
        postgresql redis-server nats-server haproxy
    # Postgres needs LLVM only to compile queries, which Commonplace turns off.
    rm -f "$work"/archives/{libllvm,libz3,perl,libperl,locales}*.deb
    for archive in "$work"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$work/root"
    done
}

configure() {
    cd "$work/root"
    rm -rf usr/share/{doc,locale,man}
    printf '%s\n' root:x:0:0::/:/bin/sh postgres:x:999:999::/:/bin/sh >etc/passwd
    mkdir -p etc/ssl/certs
    cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
    ln -s "/$(echo usr/lib/postgresql/*/bin)" postgres-bin
    mkdir -p var/lib/postgresql/data
    chmod 1777 tmp
    cat >start-postgres <<'SCRIPT'
#!/bin/bash -e
# The default is that of postgres:18, which lies outside the volume of earlier images.
export PGDATA=${PGDATA:-/var/lib/postgresql/18/docker} LC_ALL=C.UTF-8
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    initdb --username="$POSTGRES_USER" --pwfile=<(echo "$POSTGRES_PASSWORD") --no-sync --auth=trust
    echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
    echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
    printf '%s\n' "listen_addresses = '*'" "unix_socket_directories = ''" 'jit = off' \
        >>"$PGDATA/postgresql.conf"
fi
exec "$@"
SCRIPT
    chmod 755 start-postgres .
}

# Usage: derive NAME INSTRUCTION...
derive() {
    printf '%s\n' "FROM $prefix-base" "${@:2}" | docker build --quiet --tag "$prefix-$1" -
}

if ! docker image inspect "$prefix-haproxy" >/dev/null 2>&1; then
    unpack_packages
    configure
    tar --create --owner=0 --group=0 . |
        docker import --change 'ENV PATH=/postgres-bin:/usr/sbin:/usr/bin:/sbin:/bin' - "$prefix-base"
    derive postgres 'RUN chown -R 999 /var/lib/postgresql' 'USER 999' \
        'STOPSIGNAL SIGINT' 'ENTRYPOINT ["/start-postgres"]' 'CMD ["postgres"]'
    derive redis 'USER 999' 'CMD ["redis-server", "--protected-mode", "no"]'
    derive nats 'USER 999' 'ENTRYPOINT ["nats-server"]'
    derive haproxy 'USER 999' 'CMD ["haproxy", "-W", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]'
fi >&2

echo "export RUST_IMAGE=$prefix-base"
for name in postgres redis nats haproxy; do
    echo "export ${name^^}_IMAGE=$prefix-$name"
done
