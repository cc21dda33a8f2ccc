# ./x wheel: a manylinux wheel that holds the libraries which it needs.
# shellcheck shell=bash disable=SC2154

verb_wheel() {
  needs_debian wheel
  build_plain_wheel
  python_tools auditwheel auditwheel==6.8.2 patchelf wheel
  local tools=$root/.cache/auditwheel/bin folder=$root/build/wheel
  rm -rf "$folder"
  "$tools/wheel" unpack --dest "$folder/unpacked" "$wheel" >&2

  # These are loaded by name when they are needed. A machine's own come first, as they know its
  # cards and its launcher. auditwheel adds what the spares need in turn.
  local package=("$folder"/unpacked/*/rondo) library
  mkdir "${package[0]}/bin/rondo-spares"
  for library in libfabric.so.1 libhwloc.so.15; do
    cp -L "$(c++ -print-file-name="$library")" "${package[0]}/bin/rondo-spares"
  done
  cp -L "$(pkg-config --variable=libdir pmix)/libpmix.so.2" "${package[0]}/bin/rondo-spares"

  "$tools/wheel" pack --dest-dir "$folder/unpacked" "$(dirname "${package[0]}")" >&2
  PATH=$tools:$PATH auditwheel repair --wheel-dir "$folder" "$folder"/unpacked/*.whl \
    2>"$folder/unpacked/log" || die "auditwheel failed: $(cat "$folder/unpacked/log")"
  rm -r "$folder/unpacked"
  echo "$folder"/*.whl
}

test_wheel() {
  local made
  made=$(verb_wheel)
  exec "$root/tests/package/fresh_root.sh" --copy "$made" \
    'apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-venv >/dev/null' \
    "python3 -m venv /opt/user && /opt/user/bin/pip install --quiet ${made@Q}" \
    'PATH=/opt/user/bin:$PATH tests/python/use_the_wheel.sh'
}
