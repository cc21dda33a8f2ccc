# ./x wheel: a manylinux wheel that holds the libraries which it needs.
# shellcheck shell=bash disable=SC2154

verb_wheel() {
  needs_debian wheel
  build_plain_wheel
  python_tools auditwheel auditwheel==6.8.2 patchelf wheel
  local tools=$root/.cache/auditwheel/bin folder=$root/build/wheel
  rm -rf "$folder"
  "$tools/wheel" unpack --dest "$folder/unpacked" "$wheel" >&2
  local tree=("$folder"/unpacked/*)

  # For a machine that has none of its own. auditwheel adds what these need in turn.
  local spares=("$(c++ -print-file-name=libfabric.so.1)" "$(c++ -print-file-name=libhwloc.so.15)"
    "$(pkg-config --variable=libdir pmix)/libpmix.so.2")
  install -D --target-directory "${tree[0]}/rondo/bin/rondo-spares" "${spares[@]}"
  # manylinux takes this one for granted, but a bare Debian lacks it.
  install -D --target-directory "${tree[0]}/rondo.libs" "$(c++ -print-file-name=libatomic.so.1)"

  # Their licences go with them.
  local libraries owner
  mapfile -t libraries < <(ldd "${tree[0]}"/rondo/{*.so,bin/rondo-split} "${spares[@]}" |
    awk '$2 == "=>" && $1 !~ /^lib(c|m|z|gcc_s|stdc..)\.so/ { print "*/" $1 }')
  for owner in $(dpkg-query --search "${libraries[@]}" "${spares[@]/*\//*/}" | cut -d : -f 1); do
    cp "/usr/share/doc/$owner/copyright" "$(echo "${tree[0]}"/*.dist-info)/licenses/$owner"
  done

  "$tools/wheel" pack --dest-dir "$folder/unpacked" "${tree[0]}" >&2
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
    'PATH=/opt/user/bin:/usr/sbin:/usr/bin tests/python/use_the_wheel.sh'
}
