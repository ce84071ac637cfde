# shellcheck shell=bash
# What the steps share. They run from the root of the checkout.
set -euo pipefail

# Downloads stay outside the checkout, and are kept from one run to the next.
tools=${CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/ascend-typestate-ci}
target=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

# Installs those of the named Debian packages that are missing.
need() {
  local package missing=()
  for package; do
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]})); then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >/dev/null
  fi
}

# Applies a jq filter to this package's metadata. Needs jq.
manifest() {
  cargo metadata --no-deps --format-version 1 | jq -er ".packages[0] | $1"
}

# Runs the integration tests, apart from the ui-tests, which exercise only the compiler.
integration_tests() {
  local names targets
  need jq
  names=$(manifest '.targets[] | select(.kind == ["test"] and .name != "ui") | "--test=" + .name')
  mapfile -t targets <<<"$names"
  cargo test --locked --no-fail-fast "${targets[@]}" "$@"
}

# For runners that are tens of times slower than the machine.
thin_the_campaigns() {
  export ASCEND_TEST_STRIDE=7 ASCEND_TEST_STEPS=3000
}

# Switches to the compiler that `rust-version` names.
use_oldest_compiler() {
  local version prefix
  need jq
  version=$(manifest .rust_version)
  prefix=$tools/rust-$version
  if [[ ! -x $prefix/bin/rustc ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
      "rust=$version" "rust-std-aarch64-unknown-linux-gnu=$version"
  fi
  export PATH=$prefix/bin:$PATH CARGO_TARGET_DIR=$target/rust-$version
  [[ $(rustc --version) == "rustc $version."* ]] || fail "$(rustc --version) is not $version"
}
