name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # The tests make network and mount namespaces, and need their orphans reaped.
      options: --privileged --init --shm-size 2g
    steps:
      - name: Install git
        run: apt-get update && apt-get install --yes --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # ./x test upgrade reads an earlier release from the history.
      # The shared data is not in the repository. The log names each test that is skipped for it.
      - run: .ci/run --without-shared-data
