#!/bin/sh
# Usage: fetch.sh PACKAGES FOLDER
#
# Unpacks Debian packages, separated by spaces, and those of their dependencies that the system lacks,
# into FOLDER, which appears whole or not at all. apt resolves and verifies them, with lists of its
# own, so this needs no privileges and installs nothing.
set -eu
umask 022
packages=$1
folder=$2

work=$(mktemp -d)
trap 'rm -rf "$work" "$folder.new"' EXIT
trap 'exit 1' TERM
# Root's apt downloads as a user of its own.
chmod 755 "$work"
mkdir -p "$work/lists/partial" "$work/archives/partial"
cat >"$work/apt.conf" <<CONF
Dir::State::Lists "$work/lists";
Dir::Cache "$work";
Dir::Cache::Archives "$work/archives";
Debug::NoLocking "true";
Acquire::Languages "none";
Acquire::Retries "3";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONF

# A source that does not answer matters only if the package is there, which the next step tells.
apt-get -qq -c "$work/apt.conf" update || true
# shellcheck disable=SC2086 # Each package is a word of its own.
apt-get -qq -c "$work/apt.conf" install --download-only --reinstall --no-install-recommends $packages

rm -rf "$folder.new"
for archive in "$work"/archives/*.deb; do
    dpkg-deb --extract "$archive" "$folder.new"
done
rm -rf "$folder"
mv "$folder.new" "$folder"
