# ./x test aarch64: the Arm libraries that the cross-build needs.
# shellcheck shell=bash disable=SC2154

# Unpacks Debian's arm64 packages into .cache/aarch64, and installs none of them on this machine.
aarch64_sysroot() {
  local folder=$root/.cache/aarch64 link
  local libraries
  libraries=libstdc++-12-dev$(printf ',%s' "${build_libraries[@]}"),catch2
  [[ $(cat "$folder/installed" 2>/dev/null) != "$libraries" ]] || return 0
  need mmdebstrap
  say "unpacking $libraries for arm64 in $folder"
  rm -rf "$folder"
  mkdir -p "$folder"
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=arm64 \
    --aptopt="$(apt_network_settings)" --include="$libraries" bookworm "$folder" "$(debian_mirror)" ||
    die "could not unpack the arm64 libraries"
  # An absolute link would lead out of the tree.
  while read -r link; do
    ln -sfnr "$folder$(readlink "$link")" "$link"
  done < <(find "$folder" -type l -lname '/*')
  echo "$libraries" >"$folder/installed"
}
