# shellcheck shell=bash

# copy_checkout FROM TO: all that git tracks or could, as it is now, and nothing that was built.
copy_checkout() {
  mkdir -p "$2"
  git -C "$1" ls-files -z --cached --others --exclude-standard |
    tar -C "$1" --null --files-from - --ignore-failed-read --create | tar -C "$2" --extract
}
