#!/bin/sh
# Installs liao from a release, once the archive's checksum holds.
# Usage: sh install.sh ADDRESS, where ADDRESS/SHA256SUMS is the release's list; or set LIAO_RELEASE_URL.
# LIAO_INSTALL_DIR names the folder, which is /usr/local/bin for root and otherwise ~/.local/bin.
set -eu

fail() {
    echo "liao: $1" >&2
    exit 1
}

download() {
    curl --fail --location --silent --show-error --output "$scratch/$1" "$release/$1" ||
        fail "无法下载 (cannot download) $release/$1"
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum <"$1"; else shasum -a 256 <"$1"; fi | cut -d ' ' -f 1
}

release=${1:-${LIAO_RELEASE_URL:-}}
release=${release%/}
[ -n "$release" ] || fail "请给出发布地址 (give the release's address): sh install.sh ADDRESS"
command -v curl >/dev/null || fail "请先安装 curl (install curl first)"

system=$(uname -sm)
case $system in
"Linux x86_64") target=x86_64-unknown-linux-gnu ;;
"Linux aarch64" | "Linux arm64") target=aarch64-unknown-linux-gnu ;;
"Darwin x86_64") target=x86_64-apple-darwin ;;
"Darwin arm64") target=aarch64-apple-darwin ;;
*) fail "没有适用于这个系统的版本 (there is no build for this system): $system" ;;
esac
if [ "$(id -u)" = 0 ]; then folder=/usr/local/bin; else folder=$HOME/.local/bin; fi
folder=${LIAO_INSTALL_DIR:-$folder}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
download SHA256SUMS
line=$(tr -d '\r' <"$scratch/SHA256SUMS" | grep -E "^[0-9a-f]{64} [ *]liao-[0-9A-Za-z.+-]+-$target\.tar\.gz$" | tail -n 1)
[ -n "$line" ] || fail "这次发布里没有这个系统的版本 (this release has no build for this system): $target"
archive=liao-${line#*liao-}
download "$archive"
[ "$(sha256 "$scratch/$archive")" = "${line%% *}" ] ||
    fail "校验和不符，没有安装 (the checksum is wrong, so nothing was installed): $archive"

tar -xzf "$scratch/$archive" -C "$scratch"
mkdir -p "$folder"
# A running binary cannot be written to, but it can be replaced.
install -m 755 "$scratch/${archive%.tar.gz}/liao" "$folder/.liao-new"
mv -f "$folder/.liao-new" "$folder/liao"
case :$PATH: in
*":$folder:"*) command=liao ;;
*) command=$folder/liao ;;
esac
echo "已安装 (installed): $folder/liao"
echo "启动它 (start it): $command"
