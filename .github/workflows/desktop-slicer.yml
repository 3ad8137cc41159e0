name: Desktop Slicer

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "47 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Install a screen, and the libraries that Slicer needs
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libgl1-mesa-dri libglu1-mesa libpulse-mainloop-glib0 \
            libnss3 libasound2t64 qt5dxcb-plugin libsm6
      - name: Download Slicer's latest stable release
        run: |
          mkdir "$RUNNER_TEMP/slicer"
          curl --fail --location --retry 3 --output "$RUNNER_TEMP/slicer.tar.gz" \
            "https://download.slicer.org/download?os=linux&stability=release"
          tar -xzf "$RUNNER_TEMP/slicer.tar.gz" -C "$RUNNER_TEMP/slicer" --strip-components=1
      - name: Run the module's tests in it
        run: |
          xvfb-run --auto-servernum --server-args="-screen 0 1366x768x24" \
            python3 -m Testing.slicer.desktop "$RUNNER_TEMP/slicer/Slicer"
