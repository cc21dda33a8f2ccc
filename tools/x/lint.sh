# ./x lint: formats and checks each file with the tools for its language.
# shellcheck shell=bash disable=SC2154

lint_cpp() {
  need "${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}" "${checking_packages[@]}"
  if $fix; then clang-format-19 -i "$@"; fi
  say "clang-format"
  clang-format-19 --dry-run --Werror "$@" || failed+=(clang-format)

  # The whole tree is checked as it is compiled: in units, and headers with what includes them.
  local kind=lint units=("$@") extension=()
  $named || kind=clang
  if [[ " $*" == *" python/"* ]]; then
    torch_tools
    extension=(-DRONDO_BUILD_PYTHON=ON -DPython_EXECUTABLE="$torch_python")
  fi
  configure "$kind" -DRONDO_BUILD_TESTS=ON -DRONDO_BUILD_BENCH=ON "${extension[@]}"
  $named || mapfile -t units < <(sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' \
    "build/$kind/compile_commands.json" | sort -u)
  say "clang-tidy, on ${#units[@]} files"
  printf '%s\0' "${units[@]}" |
    xargs -0 -n 1 -P "$(job_count)" clang-tidy-19 -p "build/$kind" --config-file=.clang-tidy --quiet 2>&1 |
    sed '/^[0-9]* warnings\{0,1\} generated\.$/d' || failed+=(clang-tidy)
}

lint_python() {
  # Debian 12 has no ruff, so both tools come from PyPI, into a folder of their own.
  local tools=.cache/lint file typed=() libraries=()
  python_tools lint ruff==0.8.4 mypy==2.5.0
  say "ruff and mypy"
  if $fix; then "$tools/bin/ruff" format --quiet "$@"; fi
  "$tools/bin/ruff" format --quiet --diff "$@" || failed+=("ruff format")
  "$tools/bin/ruff" check --quiet "$@" || failed+=(ruff)
  for file; do
    if [[ $file != tests/* ]]; then typed+=("$file"); fi
  done
  if ((${#typed[@]} > 0)); then
    if grep -qE '^(import|from) (\.|numpy|rondo|torch)' "${typed[@]}"; then
      torch_tools
      libraries=(--python-executable "$torch_python")
    fi
    MYPYPATH=bench:python "$tools/bin/python" -m mypy --strict --explicit-package-bases \
      --cache-dir .cache/mypy --no-error-summary "${libraries[@]}" "${typed[@]}" || failed+=(mypy)
  fi
}

lint_shell() {
  need shellcheck
  say "shellcheck"
  shellcheck --external-sources "$@" || failed+=(shellcheck)
}

verb_lint() {
  needs_debian lint
  local fix=false named=true file files=() cpp=() python=() shell=() failed=()
  if [[ ${1:-} == --fix ]]; then
    fix=true
    shift
  fi
  for file; do
    [[ -f $file ]] || die "there is no file '$file'"
    files+=("./$(realpath --relative-to="$root" -- "$file")")
  done
  cd "$root" || exit
  if ((${#files[@]} == 0)); then
    named=false
    mapfile -d '' files < <(find . \( -path './build*' -o -path ./.cache -o -path ./.git \) -prune \
      -o -type f -print0 | sort -z)
  fi
  for file in "${files[@]#./}"; do
    case $file in
      *.cpp | *.hpp) cpp+=("$file") ;;
      *.py | *.pyi) python+=("$file") ;;
      *.sh | x | .ci/run) shell+=("$file") ;;
    esac
  done
  if ((${#shell[@]} > 0)); then lint_shell "${shell[@]}"; fi
  if ((${#python[@]} > 0)); then lint_python "${python[@]}"; fi
  if ((${#cpp[@]} > 0)); then lint_cpp "${cpp[@]}"; fi
  ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
  say "lint found nothing in $((${#shell[@]} + ${#python[@]} + ${#cpp[@]})) files"
}
